#include "runtime/steps/conv/plane_upsampling.h"

#include "runtime/call.h"

namespace nnferry::runtime {

using kernels::Range;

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

}  // namespace nnferry::runtime
