#include "kernels/packing.h"

#include <algorithm>
#include <cstring>

#include "kernels/convolution.h"
#include "kernels/float_buffer.h"

namespace nnferry::kernels {
namespace {

void read_floats(const WeightSource& source, int64_t first, int64_t count, float* to) {
  std::memcpy(to, static_cast<const char*>(source.data) + first * sizeof(float), count * sizeof(float));
}

// The common case of a row-major matrix, whose rows are copied as they are.
void copy_block(const WeightSource& source, Range filters, Range channels, int64_t width, float* packed) {
  for (int64_t channel = channels.begin; channel < channels.end; ++channel, packed += width) {
    read_floats(source, channel * source.channel_stride + filters.begin, filters.size(), packed);
  }
}

// Takes a few channels at a time, so that the lines it reads and writes stay in the first-level cache.
void gather_block(const WeightSource& source, Range filters, Range channels, int64_t taps, int64_t width,
                  float* packed) {
  for (int64_t first = channels.begin; first < channels.end; first += kFloatsPerCacheLine) {
    const int64_t count = std::min(kFloatsPerCacheLine, channels.end - first);
    for (int64_t filter = filters.begin; filter < filters.end; ++filter) {
      const float scale = source.scale ? source.scale[filter] : 1.0F;
      const int64_t from = filter * source.filter_stride + first * source.channel_stride;
      for (int64_t tap = 0; tap < taps; ++tap) {
        float* to =
            packed + (tap * channels.size() + first - channels.begin) * width + filter - filters.begin;
        for (int64_t i = 0; i < count; ++i) {
          float weight;
          read_floats(source, from + i * source.channel_stride + tap, 1, &weight);
          to[i * width] = weight * scale;
        }
      }
    }
  }
}

}  // namespace

PackedLayout PackedLayout::choose(int64_t filters, int64_t channels, int64_t taps) {
  const TileShape tile = tile_shape();
  const int64_t blocks = divide_up(channels * taps, kBlockDepth);
  const int64_t block_channels = round_up(divide_up(channels, blocks), kFloatsPerCacheLine);
  return {filters, channels, taps, tile.lanes, tile.columns, block_channels};
}

Range PackedLayout::filters_of(int64_t panel) const {
  return {panel * panel_width, std::min(filters, (panel + 1) * panel_width)};
}

Range PackedLayout::channels_of(int64_t block) const {
  return {block * block_channels, std::min(channels, (block + 1) * block_channels)};
}

int64_t PackedLayout::offset(int64_t panel, int64_t block) const {
  return (panel * panel_width * channels + block * block_channels * padded_width(panel)) * taps;
}

void pack_weights(const PackedLayout& layout, const WeightSource& source, float* packed) {
  const bool row_major = source.filter_stride == 1 && layout.taps == 1 && !source.scale;
  for (int64_t panel = 0; panel < layout.panels(); ++panel) {
    const Range filters = layout.filters_of(panel);
    const int64_t width = layout.padded_width(panel);
    for (int64_t block = 0; block < layout.blocks(); ++block) {
      const Range channels = layout.channels_of(block);
      float* to = packed + layout.offset(panel, block);
      if (filters.size() < width) std::fill_n(to, layout.taps * channels.size() * width, 0.0F);
      if (row_major) {
        copy_block(source, filters, channels, width, to);
      } else {
        gather_block(source, filters, channels, layout.taps, width, to);
      }
    }
  }
}

}  // namespace nnferry::kernels
