#include "runtime/steps/rowwise/fourier.h"

#include <cmath>

#include "runtime/call.h"

namespace nnferry::runtime {

using kernels::Range;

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

}  // namespace nnferry::runtime
