#include "runtime/steps/convolution.h"

#include <algorithm>

#include "kernels/channelwise.h"
#include "runtime/call.h"

namespace nnferry::runtime {

using kernels::Range;

Description Convolve::describe() const {
  const auto pairs = static_cast<double>(groups * group.layout.filters * group.layout.channels);
  const double taps =
      static_cast<double>(group.window.output_pixels()) * static_cast<double>(group.window.taps());
  return {group.window.taps() == 1 ? "gemm" : "convolution", 2 * taps * pairs, kTermsAfterScale};
}

// Cutting the pixels makes every task read all weights, and cutting the panels makes it read all pixels. So
// the larger of the two is cut first.
void Convolve::run(const Call& call) const {
  const float* input = call.read(0);
  const float* weights = call.read(1);
  float* output = call.write(0);
  const kernels::Epilogue epilogue = call.epilogue();
  const kernels::PackedLayout& layout = group.layout;
  const Range pixels{0, group.window.output_pixels()};
  const Range panels{0, layout.panels()};
  const int64_t wanted = kernels::divide_up(call.tasks_worth(describe().flops / kFlopsPerTask), groups);
  const bool weights_larger = layout.filters * layout.taps > pixels.size();
  const int64_t panel_parts = weights_larger ? std::min(wanted, panels.size()) : 1;
  const int64_t pixel_parts = std::min(kernels::divide_up(wanted, panel_parts), pixels.size());
  call.pool().parallel_for(groups * pixel_parts * panel_parts, [&](int64_t task) {
    const int64_t index = task / panel_parts / pixel_parts;
    const int64_t filter = index * layout.filters;
    kernels::convolve(group, input + index * layout.channels, weights + index * layout.size(),
                      epilogue.from(filter, filter), output + filter,
                      pixels.part(task / panel_parts % pixel_parts, pixel_parts),
                      panels.part(task % panel_parts, panel_parts));
  });
}

Description ConvolveDepthwise::describe() const {
  const auto results = static_cast<double>(window.output_pixels() * channels);
  return {"depthwise", 2 * results * static_cast<double>(window.taps()), kTermsAfterScale};
}

void ConvolveDepthwise::run(const Call& call) const {
  call.split(window.output_lines(), describe().flops, [&](Range lines) {
    kernels::convolve_depthwise(window, channels, call.read(0), call.read(1), call.epilogue(), call.write(0),
                                lines);
  });
}

}  // namespace nnferry::runtime
