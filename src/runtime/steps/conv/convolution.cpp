#include "runtime/steps/conv/convolution.h"

#include <algorithm>

#include "kernels/conv/channelwise.h"
#include "runtime/call.h"

namespace nnferry::runtime {

using kernels::Range;

// Cutting the pixels makes every task read all weights, and cutting the panels makes it read all pixels. So
// the larger of the two is cut first.
Cut cut_product(const kernels::PackedLayout& layout, int64_t pixels, int64_t tasks) {
  const int64_t panels = layout.filters * layout.taps > pixels ? std::min(tasks, layout.panels()) : 1;
  return {panels, std::clamp<int64_t>(pixels, 1, kernels::divide_up(tasks, panels))};
}

Cut cut_matrix_product(const Call& call, int64_t rows, int64_t filters, int64_t channels, int64_t panels) {
  // A product of fewer rows takes as long, since it waits for its weights.
  constexpr int64_t kRowsThatHideTheWeights = 12;
  const double flops = 2 * static_cast<double>(std::max(rows, kRowsThatHideTheWeights)) *
                       static_cast<double>(filters * channels);
  int64_t tasks = call.tasks_worth(flops / kFlopsPerTask);
  // One long stream of weights for each thread is read fastest.
  if (rows < kRowsThatHideTheWeights) tasks = std::min<int64_t>(tasks, call.pool().threads());
  const int64_t parts = filters > rows ? std::min(tasks, panels) : 1;
  return {parts, std::clamp<int64_t>(rows, 1, kernels::divide_up(tasks, parts))};
}

Description MultiplyPacked::describe() const {
  return {in_bfloat16 ? "gemm in bfloat16" : "gemm",
          2 * static_cast<double>(rows) * static_cast<double>(layout.filters * layout.channels),
          kTermsAfterScale};
}

void MultiplyPacked::run(const Call& call) const {
  kernels::Convolution product{kernels::Window::over_rows(rows), layout, layout.channels, layout.filters};
  product.in_bfloat16 = in_bfloat16;
  const float* input = call.read(0);
  const float* weights = call.read(1);
  float* output = call.write(0);
  const kernels::Epilogue epilogue = call.epilogue();
  const Cut cut = cut_matrix_product(call, rows, layout.filters, layout.channels, layout.panels());
  call.pool().parallel_for(cut.places * cut.panels, [&](int64_t task) {
    kernels::convolve(product, input, weights, epilogue, output,
                      Range{0, rows}.part(task / cut.panels, cut.places),
                      Range{0, layout.panels()}.part(task % cut.panels, cut.panels), call.task_scratch());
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
