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

Description UpsamplePlanes::describe() const {
  const double pixels = static_cast<double>(sizes.images * sizes.down.output * sizes.across.output);
  return {"plane upsampling", 2 * pixels * static_cast<double>(sizes.down.taps * sizes.across.taps)};
}

void UpsamplePlanes::run(const Call& call) const {
  call.split(sizes.images * sizes.down.input, describe().flops, [&](Range rows) {
    kernels::upsample_planes(sizes, call.read(0), call.read(1), has_bias ? *call.read(2) : 0.0F,
                             call.write(0), call.task_scratch<float>(), rows);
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
