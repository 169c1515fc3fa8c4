#include "runtime/steps/image/grid_sample.h"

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

}  // namespace nnferry::runtime
