#pragma once

#include <cstdint>

#include "kernels/simd/range.h"

namespace nnferry::kernels {

// The most products that one pass of the micro-kernel adds to a sum, unless a window has more taps than that.
constexpr int64_t kBlockDepth = 1152;

// The order in which the micro-kernel reads weights: [panel][block][tap][channel in block][filter in panel].
// A panel is as many filters as a tile of sums has columns. It is cut into blocks of input channels, small
// enough that one block and the next stay in the second-level cache.
struct PackedLayout {
  int64_t filters = 0;
  int64_t channels = 0;
  int64_t taps = 0;
  int64_t lanes = 0;        // floats in a vector
  int64_t panel_width = 0;  // filters in each panel but the last
  int64_t block_channels = 0;
  bool by_filter = false;  // instead [filter][tap][channel], in one block; see few_filters.h

  // The layout for the instruction set in use. All three sizes are positive.
  static PackedLayout choose(int64_t filters, int64_t channels, int64_t taps);

  int64_t size() const { return round_up(filters, lanes) * channels * taps; }
  int64_t panels() const { return divide_up(filters, panel_width); }
  int64_t blocks() const { return divide_up(channels, block_channels); }
  bool has_wide_tiles() const { return filters > lanes; }
  Range filters_of(int64_t panel) const;
  Range channels_of(int64_t block) const;
  // The last panel is padded with zeros to whole vectors.
  int64_t padded_width(int64_t panel) const { return round_up(filters_of(panel).size(), lanes); }
  int64_t offset(int64_t panel, int64_t block) const;
  // The layout of one panel by itself.
  PackedLayout only(int64_t panel) const;
};

// Weights as a model holds them: data[filter * filter_stride + channel * channel_stride + tap].
struct WeightSource {
  const void* data;  // floats at any alignment, as in a mapped file
  int64_t filter_stride;
  int64_t channel_stride;
  const float* scale = nullptr;   // a factor per filter, or null
  const int64_t* taps = nullptr;  // the offset of each tap, if they are not consecutive
};

// Writes layout.size() floats to `packed`, which starts on a vector boundary.
void pack_weights(const PackedLayout& layout, const WeightSource& source, float* packed);
// Likewise for layout.only(panel).
void pack_panel(const PackedLayout& layout, const WeightSource& source, int64_t panel, float* packed);
// Writes [tap][channel][filter], with the filters padded with zeros to `width`.
void pack_block(const WeightSource& source, Range filters, Range channels, int64_t taps, int64_t width,
                float* packed);

}  // namespace nnferry::kernels
