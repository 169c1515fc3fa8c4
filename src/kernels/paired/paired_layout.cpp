#include "kernels/paired/paired_product.h"

namespace nnferry::kernels {

PairedLayout::PairedLayout(const PackedLayout& plain)
    : filters(plain.filters),
      depth(plain.channels * plain.taps),
      panel_width(kPairedVectors * plain.lanes),
      block_depth(round_up(divide_up(depth, divide_up(depth, kPairedBlockDepth)), kFloatsPerCacheLine)) {}

int64_t PairedLayout::padded_depth(int64_t block) const {
  return round_up(channels_of(block).size(), kFloatsPerCacheLine);
}

bool gains_from_pairs(const Convolution& convolution) {
  // Balancing a row costs as much as its product with some 16 filters, and each result is touched once more.
  constexpr int64_t kLeastFilters = 128;
  constexpr int64_t kLeastDepth = 96;
  const PackedLayout& layout = convolution.layout;
  if (!planned_processor().has_spare_adders || convolution.in_bfloat16) return false;
  return convolution.is_flat_and_dense() && !convolution.is_depthwise && layout.filters >= kLeastFilters &&
         layout.channels * layout.taps >= kLeastDepth;
}

}  // namespace nnferry::kernels
