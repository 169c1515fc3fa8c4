#include "kernels/gemm/packing.h"

#include <algorithm>
#include <cstring>

#include "kernels/conv/convolution.h"
#include "kernels/simd/float_buffer.h"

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
void gather_block(const WeightSource source, Range filters, Range channels, int64_t taps, int64_t width,
                  float* packed) {
  for (int64_t first = channels.begin; first < channels.end; first += kFloatsPerCacheLine) {
    const int64_t count = std::min(kFloatsPerCacheLine, channels.end - first);
    for (int64_t filter = filters.begin; filter < filters.end; ++filter) {
      const float scale = source.scale ? source.scale[filter] : 1.0F;
      const int64_t from = filter * source.filter_stride + first * source.channel_stride;
      for (int64_t tap = 0; tap < taps; ++tap) {
        float* to =
            packed + (tap * channels.size() + first - channels.begin) * width + filter - filters.begin;
        const int64_t at_tap = from + (source.taps ? source.taps[tap] : tap);
        for (int64_t i = 0; i < count; ++i) {
          float weight;
          read_floats(source, at_tap + i * source.channel_stride, 1, &weight);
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

PackedLayout PackedLayout::only(int64_t panel) const {
  PackedLayout part = *this;
  part.filters = filters_of(panel).size();
  return part;
}

void pack_block(const WeightSource& source, Range filters, Range channels, int64_t taps, int64_t width,
                float* packed) {
  if (filters.size() < width) std::fill_n(packed, taps * channels.size() * width, 0.0F);
  if (source.filter_stride == 1 && taps == 1 && !source.scale && !source.taps) {
    copy_block(source, filters, channels, width, packed);
  } else {
    gather_block(source, filters, channels, taps, width, packed);
  }
}

void pack_panel(const PackedLayout& layout, const WeightSource& source, int64_t panel, float* packed) {
  if (layout.by_filter) {
    const Range filters = layout.filters_of(panel);
    for (int64_t filter = filters.begin; filter < filters.end;
         ++filter, packed += layout.taps * layout.channels) {
      pack_block(source, {filter, filter + 1}, {0, layout.channels}, layout.taps, 1, packed);
    }
    return;
  }
  const int64_t width = layout.padded_width(panel);
  for (int64_t block = 0; block < layout.blocks(); ++block) {
    const Range channels = layout.channels_of(block);
    pack_block(source, layout.filters_of(panel), channels, layout.taps, width,
               packed + channels.begin * layout.taps * width);
  }
}

void pack_weights(const PackedLayout& layout, const WeightSource& source, float* packed) {
  for (int64_t panel = 0; panel < layout.panels(); ++panel) {
    pack_panel(layout, source, panel, packed + layout.offset(panel, 0));
  }
}

}  // namespace nnferry::kernels
