#include "runtime/plan.h"

namespace nnferry::runtime {
namespace {

struct Description {
  const char* name;
  double flops;
};

double taps_per_channel(const kernels::Window& window) {
  return static_cast<double>(window.output_pixels()) * static_cast<double>(window.taps());
}

Description describe(const Convolve& kernel) {
  const kernels::Convolution& group = kernel.group;
  const auto pairs = static_cast<double>(kernel.groups * group.layout.filters * group.layout.channels);
  return {group.window.taps() == 1 ? "gemm" : "convolution", 2 * taps_per_channel(group.window) * pairs};
}

Description describe(const ConvolveDepthwise& kernel) {
  return {"depthwise", 2 * taps_per_channel(kernel.window) * static_cast<double>(kernel.channels)};
}

Description describe(const Pool& kernel) {
  return {"pool", taps_per_channel(kernel.window) * static_cast<double>(kernel.channels)};
}

Description describe(const Elementwise& kernel) {
  return {"elementwise", static_cast<double>(kernel.rows * kernel.channels)};
}

Description describe(const Transpose&) { return {"transpose", 0}; }
Description describe(const Copy&) { return {"copy", 0}; }

Description describe_any(const Kernel& kernel) {
  return std::visit([](const auto& parameters) { return describe(parameters); }, kernel);
}

}  // namespace

const char* kernel_name(const Kernel& kernel) { return describe_any(kernel).name; }

double flops(const Kernel& kernel) { return describe_any(kernel).flops; }

}  // namespace nnferry::runtime
