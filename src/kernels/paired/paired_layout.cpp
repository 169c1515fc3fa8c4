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

// A few rows fill the units better in the wider panels of the plain kernel. Weights beyond the cache arrive
// too slowly for that to matter, and are not worth keeping in both forms.
int64_t least_paired_rows(const PackedLayout& layout) {
  constexpr int64_t kCachedWeights = 256 * 1024;
  return layout.size() <= kCachedWeights ? 4 : 0;
}

}  // namespace nnferry::kernels
