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
Cut cut_product(const kernels::PackedLayout& layout, int64_t pixels, int64_t tasks) {
  const int64_t panels = layout.filters * layout.taps > pixels ? std::min(tasks, layout.panels()) : 1;
  return {panels, std::clamp<int64_t>(pixels, 1, kernels::divide_up(tasks, panels))};
}

void Convolve::run(const Call& call) const {
  const float* input = call.read(0);
  const float* weights = call.read(1);
  float* output = call.write(0);
  const kernels::Epilogue epilogue = call.epilogue();
  const kernels::PackedLayout& layout = group.layout;
  const Range pixels{0, group.window.output_pixels()};
  const Range panels{0, layout.panels()};
  const int64_t wanted = kernels::divide_up(call.tasks_worth(describe().flops / kFlopsPerTask), groups);
  const Cut cut = cut_product(layout, pixels.size(), wanted);
  call.pool().parallel_for(groups * cut.places * cut.panels, [&](int64_t task) {
    const int64_t index = task / cut.panels / cut.places;
    const int64_t filter = index * layout.filters;
    kernels::convolve(group, input + index * layout.channels, weights + index * layout.size(),
                      epilogue.from(filter, filter), output + filter,
                      pixels.part(task / cut.panels % cut.places, cut.places),
                      panels.part(task % cut.panels, cut.panels));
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

Description ConvolveSmallGroups::describe() const {
  const auto& [window, groups, channels, filters] = convolution;
  const auto results = static_cast<double>(window.output_pixels() * groups * filters);
  return {"small groups", 2 * results * static_cast<double>(window.taps() * channels), kTermsAfterScale};
}

void ConvolveSmallGroups::run(const Call& call) const {
  call.split(convolution.window.output_lines(), describe().flops, [&](Range lines) {
    kernels::convolve_small_groups(convolution, call.read(0), call.read(1), call.epilogue(), call.write(0),
                                   lines);
  });
}

}  // namespace nnferry::runtime
