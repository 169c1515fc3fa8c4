#include "runtime/steps/gemm/paired.h"

#include <algorithm>

#include "kernels/paired/paired_product.h"
#include "runtime/call.h"
#include "runtime/steps/conv/convolution.h"

namespace nnferry::runtime {
namespace {

// Each task balances its own rows, so the panels are cut only where the rows are too few to share the
// weights.
Cut cut_paired_product(const Call& call, const kernels::PairedLayout& layout, int64_t rows) {
  constexpr int64_t kLeastRows = 96;
  const int64_t threads = call.pool().threads();
  const Cut plain = cut_matrix_product(call, rows, layout.filters, layout.depth, layout.panels());
  const int64_t tasks = plain.panels * plain.places;
  if (rows >= threads * kLeastRows) return {1, std::min(tasks, rows / kLeastRows / threads * threads)};
  const int64_t panels = std::min({tasks, threads, layout.panels()});
  return {panels, std::clamp<int64_t>(std::min(tasks, threads) / panels, 1, std::max<int64_t>(rows, 1))};
}

}  // namespace

int64_t MultiplyPaired::task_scratch() const {
  return kernels::paired_scratch_floats(product) * int64_t{sizeof(float)};
}

Description MultiplyPaired::describe() const {
  const kernels::PackedLayout& layout = product.layout;
  const auto weights = static_cast<double>(layout.filters * layout.channels * layout.taps);
  return {layout.taps == 1 ? "gemm in pairs" : "convolution in pairs",
          2 * static_cast<double>(product.window.output_pixels()) * weights, kTermsAfterScale,
          /*can_overwrite_addend=*/true};
}

void MultiplyPaired::run(const Call& call) const {
  const kernels::PairedLayout layout(product.layout);
  const kernels::Range rows{0, product.window.output_pixels()};
  const kernels::Range panels{0, layout.panels()};
  const float* input = call.read(0);
  const float* weights = call.read(1);
  const kernels::Epilogue epilogue = call.epilogue();
  const Cut cut = cut_paired_product(call, layout, rows.size());
  call.pool().parallel_for(cut.places * cut.panels, [&](int64_t task) {
    kernels::convolve_paired(product, input, weights, epilogue, call.write(0),
                             rows.part(task / cut.panels, cut.places),
                             panels.part(task % cut.panels, cut.panels), call.task_scratch());
  });
}

}  // namespace nnferry::runtime
