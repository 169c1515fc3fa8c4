#include "runtime/steps/special.h"

#include <cmath>

#include "runtime/call.h"

namespace nnferry::runtime {

using kernels::Range;

Description SampleGrid::describe() const {
  return {"grid sample", 8.0 * static_cast<double>(sampling.images * sampling.channels * sampling.points)};
}

void SampleGrid::run(const Call& call) const {
  call.split(sampling.images * sampling.points, describe().flops, [&](Range places) {
    kernels::sample_grid(sampling, call.read(0), call.read(1), call.write(0), places);
  });
}

Description TransformFrames::describe() const {
  const double samples =
      static_cast<double>(framing.signals * framing.frames) * static_cast<double>(framing.length);
  return {"fourier", 5 * samples * std::log2(2 * framing.length)};
}

void TransformFrames::run(const Call& call) const {
  call.split(framing.signals * framing.frames, describe().flops, [&](Range frames) {
    kernels::transform_frames(framing, call.read(0), call.read(1), call.read<double>(2), call.write(0),
                              call.task_scratch<double>(), frames);
  });
}

Description RankRows::describe() const {
  return {"top k", static_cast<double>(ranking.outer * ranking.length * ranking.inner)};
}

void RankRows::run(const Call& call) const {
  call.split(ranking.outer * ranking.inner, describe().flops, [&](Range rows) {
    kernels::rank_rows(ranking, call.read(0), call.write(0), call.write<int64_t>(1),
                       call.task_scratch<int64_t>(), rows);
  });
}

}  // namespace nnferry::runtime
