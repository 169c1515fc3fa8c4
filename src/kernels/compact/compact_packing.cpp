#include <algorithm>
#include <cstring>

#include "kernels/compact/compact_matrix.h"
#include "kernels/conv/convolution.h"

namespace nnferry::kernels {
namespace {

// So many channels are packed at a time, so that the lines read and written stay in the first-level cache.
constexpr int64_t kChannelsAtOnce = 32;
// The sum of a block's products must fit an int32, and a row's blocks a few lines of scratch.
constexpr int64_t kLargestIntegerBlock = 1 << 12;

bool are_zero_points_in_the_middle(const StoredMatrix& matrix) {
  const auto middle = static_cast<float>(1 << (matrix.values.bits - 1));
  for (int64_t filter = 0; filter < matrix.filters; ++filter) {
    for (int64_t block = 0; block < divide_up(matrix.channels, matrix.block_size); ++block) {
      if (matrix.zero_point(filter, block) != middle) return false;
    }
    if (!matrix.zero_points.data) break;
  }
  return true;
}

void pack_halves(const CompactLayout& layout, const StoredArray values, Range filters, uint16_t* panel) {
  const int64_t width = layout.panel_width;
  const bool in_pairs = layout.format == WeightFormat::kBfloat16;
  for (int64_t first = 0; first < layout.channels; first += kChannelsAtOnce) {
    const int64_t end = std::min(first + kChannelsAtOnce, layout.channels);
    for (int64_t column = 0; column < filters.size(); ++column) {
      for (int64_t channel = first; channel < end; ++channel) {
        const int64_t place =
            in_pairs ? (channel / 2 * width + column) * 2 + channel % 2 : channel * width + column;
        panel[place] = static_cast<uint16_t>(values.at(filters.begin + column, channel));
      }
    }
  }
}

// Spreads four adjacent nibbles over four bytes.
uint32_t spread_nibbles(uint32_t nibbles) {
  const uint32_t pairs = (nibbles | nibbles << 8) & 0x00FF00FF;
  return (pairs | pairs << 4) & 0x0F0F0F0F;
}

uint32_t word_of(const StoredArray& values, int64_t filter, Range channels) {
  const int64_t first = filter * values.filter_stride + channels.begin;
  const bool is_stored_word = values.bits == 4 && channels.size() == 8 && values.channel_stride == 1 &&
                              first % 2 == 0 && !values.is_signed && !values.high_bits_first;
  uint32_t word = 0;
  if (is_stored_word) {
    std::memcpy(&word, values.data + first / 2, sizeof(word));
    return spread_nibbles(word & 0xFFFF) | spread_nibbles(word >> 16) << 4;
  }
  for (int64_t i = 0; i < channels.size(); ++i)
    word |= values.at(filter, channels.begin + i) << (i % 4 * 8 + i / 4 * values.bits);
  return word;
}

void pack_quantized_block(const CompactLayout& layout, const StoredMatrix& matrix, Range filters,
                          int64_t block, uint8_t* to) {
  const int64_t width = layout.panel_width;
  uint8_t* zero_points = to + width * 4;
  auto* words = reinterpret_cast<uint32_t*>(zero_points + width * layout.zero_point_bytes);
  const int64_t end = std::min((block + 1) * layout.block_size, layout.channels);
  const int64_t step = layout.word_channels();
  for (int64_t column = 0; column < filters.size(); ++column) {
    const int64_t filter = filters.begin + column;
    reinterpret_cast<float*>(to)[column] = matrix.scale(filter, block);
    if (layout.zero_point_bytes == 1)
      zero_points[column] = static_cast<uint8_t>(matrix.zero_point(filter, block));
    if (layout.zero_point_bytes == 4)
      reinterpret_cast<float*>(zero_points)[column] = matrix.zero_point(filter, block);
    uint32_t* word = words + column;
    for (int64_t channel = block * layout.block_size; channel < end; channel += step, word += width)
      *word = word_of(matrix.values, filter, {channel, std::min(channel + step, end)});
  }
}

}  // namespace

CompactLayout CompactLayout::choose(const StoredMatrix& matrix, bool may_round_input) {
  CompactLayout layout{matrix.filters, matrix.channels, tile_shape().columns, matrix.format};
  if (!matrix.has_blocks()) return layout;
  layout.bits = matrix.values.bits;
  layout.block_size = round_up(std::min(matrix.block_size, matrix.channels), layout.word_channels());
  if (matrix.format == WeightFormat::kCodebookBlocks) return layout;
  if (!are_zero_points_in_the_middle(matrix))
    layout.zero_point_bytes = matrix.zero_points.data && matrix.zero_points.bits == 32 ? 4 : 1;
  layout.rounds_input = may_round_input && layout.bits == 4 && layout.zero_point_bytes <= 1 &&
                        layout.block_size <= kLargestIntegerBlock && has_small_byte_products();
  return layout;
}

int64_t CompactLayout::panel_bytes() const {
  return bits == 0 ? round_up(channels, 2) * panel_width * 2 : blocks() * block_bytes();
}

void pack_compact(const CompactLayout& layout, const StoredMatrix& matrix, uint8_t* packed) {
  std::memcpy(packed, matrix.codebook.data(), sizeof(matrix.codebook));
  for (int64_t panel = 0; panel < layout.panels(); ++panel) {
    uint8_t* to = packed + layout.panel_offset(panel);
    std::memset(to, 0, layout.panel_bytes());
    const Range filters = layout.filters_of(panel);
    if (!matrix.has_blocks()) {
      pack_halves(layout, matrix.values, filters, reinterpret_cast<uint16_t*>(to));
      continue;
    }
    for (int64_t block = 0; block < layout.blocks(); ++block)
      pack_quantized_block(layout, matrix, filters, block, to + block * layout.block_bytes());
  }
}

}  // namespace nnferry::kernels
