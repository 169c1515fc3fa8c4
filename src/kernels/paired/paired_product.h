#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/conv/convolution.h"
#include "kernels/simd/float_buffer.h"

// Products in float32 that pass the processor's peak of multiply-adds, by Winograd's inner product:
//
//   a0 b0 + a1 b1 = (a0 + b1)(a1 + b0) - a0 a1 - b0 b1
//
// The last two terms are summed once for each row and each filter, so a pair costs one multiply-add and two
// additions. Two of every four channels are paired, which keeps both kinds of unit busy.
//
// Adding an input to a weight loses digits unless they are alike in size. So channels, filters and rows are
// balanced by powers of two. What is still sparse, lopsided or not finite is multiplied without pairs.
namespace nnferry::kernels {

// A group is a pair of channels, and two more.
constexpr int64_t kPairGroup = 4;
// The weights of a block and a panel stay in the first-level cache.
constexpr int64_t kPairedBlockDepth = 256;
constexpr int64_t kPairedVectors = 2;
// Of a tile with 32 registers. A pair takes two rows of weights and four more registers.
constexpr int kMostPairedRows = 8;
// So many rows of a block stay in the second-level cache, and share a pass over the weights.
constexpr int64_t kPairedBandRows = 200;

// The weights are [block][panel][channel][filter], where channels run through all taps and are padded with
// zeros. A factor for each channel precedes a block. A factor for each filter precedes a panel, and then its
// sum of b0 b1, which is NaN if the panel is not to be paired.
struct PairedLayout {
  int64_t filters;
  int64_t depth;
  int64_t panel_width;
  int64_t block_depth;

  explicit PairedLayout(const PackedLayout& plain);

  int64_t panels() const { return divide_up(filters, panel_width); }
  int64_t blocks() const { return divide_up(depth, block_depth); }
  Range filters_of(int64_t panel) const {
    return {panel * panel_width, std::min(filters, (panel + 1) * panel_width)};
  }
  Range channels_of(int64_t block) const {
    return {block * block_depth, std::min(depth, (block + 1) * block_depth)};
  }
  int64_t padded_depth(int64_t block) const;

  // All in floats.
  int64_t panel_header() const { return 2 * panel_width; }
  int64_t panel_size(int64_t block) const { return panel_header() + padded_depth(block) * panel_width; }
  int64_t block_size(int64_t block) const { return padded_depth(block) + panels() * panel_size(block); }
  int64_t block_offset(int64_t block) const { return block * block_size(0); }
  int64_t panel_offset(int64_t block, int64_t panel) const {
    return block_offset(block) + padded_depth(block) + panel * panel_size(block);
  }
  int64_t size() const { return panel_offset(blocks() - 1, panels()); }
};

// Whether the planned processor computes this convolution faster in pairs.
bool gains_from_pairs(const Convolution& convolution);
// From how many rows or pixels on it does.
int64_t least_paired_rows(const PackedLayout& layout);

// Writes PairedLayout(layout).size() floats to `packed`, which starts on a cache line.
void pack_paired(const PackedLayout& layout, const WeightSource& source, float* packed);

int64_t paired_scratch_floats(const Convolution& convolution);

// As `convolve`, but the panels are those of the PairedLayout. Only for AVX2 and AVX-512.
void convolve_paired(const Convolution& convolution, const float* input, const float* packed_weights,
                     const Epilogue& epilogue, float* output, Range pixels, Range panels, float* scratch);

}  // namespace nnferry::kernels
