#pragma once

#include <algorithm>
#include <cstdint>

#include "kernels/compact/stored_matrix.h"
#include "kernels/elementwise/elementwise.h"
#include "kernels/simd/range.h"

// Products of float matrices with weights that stay narrower than float32 in memory. A few rows are
// multiplied as the weights are decoded, at the speed of memory. For more, a part of the weights is decoded
// first.
namespace nnferry::kernels {

// Packed weights are a codebook of 16 floats, and then panels of equal width, the last padded with zeros:
// - float16: [channel][filter]
// - bfloat16: [pair of channels][filter][2]
// - blocks: for each, a scale per filter, then its zero points, and then [word of channels][filter]. Byte i
//   of a word holds its channels i, i + 4 and so on, from the lowest bits up.
struct CompactLayout {
  int64_t filters = 0;
  int64_t channels = 0;
  int64_t panel_width = 0;
  WeightFormat format = WeightFormat::kFloat16;
  // The rest is only for blocks.
  int64_t bits = 0;
  int64_t block_size = 0;   // whole words
  int64_t scale_bytes = 4;  // 2 if bfloat16 holds every scale exactly
  int64_t zero_point_bytes =
      0;  // 1 for an integer, 4 for a float, and 0 if all are in the middle of the range
  // Each block of the input is rounded to int8 with a scale of its own, and multiplied as integers.
  bool rounds_input = false;

  // The layout for the instruction set in use. It rounds the input only if that is allowed and faster.
  static CompactLayout choose(const StoredMatrix& matrix, bool may_round_input);

  int64_t panels() const { return divide_up(filters, panel_width); }
  Range filters_of(int64_t panel) const {
    return {panel * panel_width, std::min(filters, (panel + 1) * panel_width)};
  }
  int64_t blocks() const { return divide_up(channels, block_size); }
  int64_t word_channels() const { return 32 / bits; }
  int64_t header_bytes() const { return panel_width * (scale_bytes + zero_point_bytes); }
  int64_t block_bytes() const { return header_bytes() + panel_width * block_size * bits / 8; }
  int64_t panel_bytes() const;
  int64_t panel_offset(int64_t panel) const { return kCodebookSize * 4 + panel * panel_bytes(); }
  int64_t bytes() const { return panel_offset(panels()); }
};

// Packs a part of the matrix. `packed` starts on a cache line and was filled with zeros, and `channels`
// starts at a multiple of kChannelsAtOnce.
constexpr int64_t kChannelsAtOnce = 32;
void pack_compact(const CompactLayout& layout, const StoredMatrix& matrix, Range panels, Range channels,
                  uint8_t* packed);

struct CompactProduct {
  CompactLayout layout;
  int64_t rows;
  bool in_bfloat16 = false;  // decoded weights and the input are rounded to it, unless there are few rows

  int64_t scratch_bytes() const;
};

struct CompactOperands {
  const float* input;
  const uint8_t* packed;
  Epilogue epilogue;
  float* output;
  float* scratch;  // starts on a cache line
};

// No result depends on how the work is cut into ranges.
void multiply_compact(const CompactProduct& product, const CompactOperands& operands, Range rows,
                      Range panels);

// What `multiply_compact` does for a layout that rounds its input, and the scratch that it needs.
void multiply_integer_blocks(const CompactLayout& layout, const CompactOperands& operands, Range rows,
                             Range panels);
int64_t integer_blocks_scratch_bytes(const CompactProduct& product);
// Whether the instruction set in use multiplies weights of so many bits by int8 without saturating.
bool has_integer_products(int64_t bits);

}  // namespace nnferry::kernels
