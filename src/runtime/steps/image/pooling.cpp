#include "runtime/steps/image/pooling.h"

#include "runtime/call.h"

namespace nnferry::runtime {

using kernels::Range;

Description Pool::describe() const {
  return {"pool",
          static_cast<double>(window.output_pixels() * channels) * static_cast<double>(window.taps())};
}

void Pool::run(const Call& call) const {
  call.split(window.output_lines(), describe().flops, [&](Range lines) {
    kernels::pool(pooling, window, channels, call.read(0), call.write(0), lines, input_stride);
  });
}

}  // namespace nnferry::runtime
