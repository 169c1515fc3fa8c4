#include <algorithm>
#include <cstring>

#include "kernels/compact/compact_matrix.h"
#include "kernels/conv/convolution.h"

namespace nnferry::kernels {
namespace {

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

bool are_scales_bfloat16(const StoredMatrix& matrix) {
  for (int64_t filter = 0; filter < matrix.filters; ++filter) {
    for (int64_t block = 0; block < divide_up(matrix.channels, matrix.block_size); ++block) {
      if ((matrix.scales.at(filter, block) & 0xFFFF) != 0) return false;
    }
  }
  return true;
}

// Takes a few channels at a time, so that the lines it reads and writes stay in the first-level cache.
void pack_halves(const CompactLayout& layout, const StoredArray values, Range filters, Range channels,
                 uint16_t* panel) {
  const int64_t width = layout.panel_width;
  const bool in_pairs = layout.format == WeightFormat::kBfloat16;
  for (int64_t first = channels.begin; first < channels.end; first += kChannelsAtOnce) {
    const int64_t end = std::min(first + kChannelsAtOnce, channels.end);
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

void pack_block_header(const CompactLayout& layout, const StoredMatrix& matrix, Range filters, int64_t block,
                       uint8_t* scales) {
  uint8_t* zero_points = scales + layout.panel_width * layout.scale_bytes;
  for (int64_t column = 0; column < filters.size(); ++column) {
    const uint32_t scale = matrix.scales.at(filters.begin + column, block);
    if (layout.scale_bytes == 2) reinterpret_cast<uint16_t*>(scales)[column] = scale >> 16;
    if (layout.scale_bytes == 4) reinterpret_cast<uint32_t*>(scales)[column] = scale;
    const float zero_point = matrix.zero_point(filters.begin + column, block);
    if (layout.zero_point_bytes == 1) zero_points[column] = static_cast<uint8_t>(zero_point);
    if (layout.zero_point_bytes == 4) reinterpret_cast<float*>(zero_points)[column] = zero_point;
  }
}

void pack_blocks(const CompactLayout& layout, const StoredMatrix& matrix, Range filters, Range channels,
                 uint8_t* panel) {
  const StoredArray values = matrix.values;
  for (int64_t channel = channels.begin; channel < channels.end; channel += layout.word_channels()) {
    const int64_t block = channel / layout.block_size;
    const int64_t word = channel % layout.block_size / layout.word_channels();
    uint8_t* header = panel + block * layout.block_bytes();
    if (word == 0) pack_block_header(layout, matrix, filters, block, header);
    auto* words = reinterpret_cast<uint32_t*>(header + layout.header_bytes()) + word * layout.panel_width;
    const Range in_word{channel, std::min(channel + layout.word_channels(), channels.end)};
    for (int64_t column = 0; column < filters.size(); ++column)
      words[column] = word_of(values, filters.begin + column, in_word);
  }
}

}  // namespace

CompactLayout CompactLayout::choose(const StoredMatrix& matrix, bool may_round_input) {
  CompactLayout layout{matrix.filters, matrix.channels, tile_shape().columns, matrix.format};
  if (!matrix.has_blocks()) return layout;
  layout.bits = matrix.values.bits;
  layout.block_size = round_up(std::min(matrix.block_size, matrix.channels), layout.word_channels());
  if (are_scales_bfloat16(matrix)) layout.scale_bytes = 2;
  if (matrix.format == WeightFormat::kCodebookBlocks) return layout;
  if (!are_zero_points_in_the_middle(matrix))
    layout.zero_point_bytes = matrix.zero_points.data && matrix.zero_points.bits == 32 ? 4 : 1;
  layout.rounds_input = may_round_input && layout.zero_point_bytes <= 1 &&
                        layout.block_size <= kLargestIntegerBlock && has_integer_products(layout.bits);
  return layout;
}

int64_t CompactLayout::panel_bytes() const {
  return bits == 0 ? round_up(channels, 2) * panel_width * 2 : blocks() * block_bytes();
}

void pack_compact(const CompactLayout& layout, const StoredMatrix& matrix, Range panels, Range channels,
                  uint8_t* packed) {
  std::memcpy(packed, matrix.codebook.data(), sizeof(matrix.codebook));
  for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
    uint8_t* to = packed + layout.panel_offset(panel);
    if (matrix.has_blocks()) {
      pack_blocks(layout, matrix, layout.filters_of(panel), channels, to);
    } else {
      pack_halves(layout, matrix.values, layout.filters_of(panel), channels, reinterpret_cast<uint16_t*>(to));
    }
  }
}

}  // namespace nnferry::kernels
