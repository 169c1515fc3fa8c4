// Weights are packed as signed bytes, so unsigned ones and their zero points are 128 smaller.
#include <algorithm>
#include <cstring>

#include "kernels/integer/capped_pairs.h"
#include "kernels/integer/integer_layout.h"

namespace nnferry::kernels {
namespace {

int8_t signed_weight(const IntegerWeights& weights, int64_t offset) {
  return static_cast<int8_t>(weights.data[offset] ^ neutral_zero_point(weights.is_signed));
}

// Writes one word for each of `count` filters, and adds its numbers to their sums.
template <int kNumbers>
void pack_words(const IntegerWeights weights, int64_t first, int64_t numbers, int64_t count,
                int8_t* __restrict to, int32_t* __restrict sums) {
  const auto pack = [&](int64_t filter_stride, int64_t present) {
    for (int64_t filter = 0; filter < count; ++filter) {
      int32_t sum = 0;
      for (int64_t i = 0; i < present; ++i) {
        const int8_t weight =
            signed_weight(weights, first + filter * filter_stride + i * weights.channel_stride);
        to[filter * kNumbers + i] = weight;
        sum += weight;
      }
      sums[filter] += sum;
    }
  };
  // With constant arguments, the compiler unrolls and vectorizes the loops.
  if (numbers < kNumbers) return pack(weights.filter_stride, numbers);
  weights.filter_stride == 1 ? pack(1, kNumbers) : pack(weights.filter_stride, kNumbers);
}

void pack_group(const IntegerFilters& filters, const IntegerWeights& weights, int64_t group, int8_t* to,
                int32_t* sums) {
  const PackedLayout layout = filters.layout();
  const int64_t numbers = filters.numbers_per_word();
  const auto pack = numbers == 4 ? pack_words<4> : pack_words<2>;
  for (int64_t panel = 0; panel < layout.panels(); ++panel) {
    const int64_t first = group * filters.filters + layout.filters_of(panel).begin;
    const int64_t count = layout.filters_of(panel).size();
    const int64_t row_bytes = layout.padded_width(panel) * numbers;
    for (int64_t tap = 0; tap < filters.taps; ++tap) {
      for (int64_t channel = 0; channel < filters.channels; channel += numbers, to += row_bytes) {
        pack(weights, first * weights.filter_stride + channel * weights.channel_stride + tap,
             filters.channels - channel, count, to, sums + first);
      }
    }
  }
}

void pack_ones(const IntegerFilters& filters, int8_t* to) {
  const int64_t numbers = filters.numbers_per_word();
  const int64_t row_bytes = layout_of_ones(filters).padded_width(0) * numbers;
  for (int64_t tap = 0; tap < filters.taps; ++tap) {
    for (int64_t channel = 0; channel < filters.channels; channel += numbers, to += row_bytes)
      std::fill_n(to, std::min(numbers, filters.channels - channel), 1);
  }
}

void pack_depthwise_words(const IntegerFilters& filters, const IntegerWeights& weights, int8_t* to,
                          int32_t* sums) {
  const int64_t numbers = filters.numbers_per_word();
  const int64_t number_bytes = kWordBytes / numbers;
  const int64_t columns = filters.taps / filters.depthwise_rows;
  const int64_t width = filter_row(filters);
  for (int64_t filter = 0; filter < filters.groups; ++filter) {
    const int32_t zero_point = weights.zero_points[filter] - neutral_zero_point(weights.is_signed);
    for (int64_t tap = 0; tap < filters.taps; ++tap) {
      const int8_t weight = signed_weight(weights, filter * weights.filter_stride + tap);
      const auto centered = static_cast<int16_t>(weight - zero_point);
      const int64_t row = tap / columns;
      const int64_t word = (row / numbers * columns + tap % columns) * width + filter;
      std::memcpy(to + word * kWordBytes + row % numbers * number_bytes, &centered, number_bytes);
      sums[filter] += weight;
    }
  }
}

}  // namespace

void pack_integers(const IntegerFilters& filters, const IntegerWeights& weights, void* packed) {
  std::memset(packed, 0, filters.packed_size() * kWordBytes);
  const auto row = [&, width = filter_row(filters)](IntegerHeader which) {
    return static_cast<int32_t*>(packed) + which * width;
  };
  const auto group_at = [&](int64_t group) {
    return static_cast<int8_t*>(packed) + group_offset(filters, group);
  };
  int32_t* sums = row(kCenteredSumRow);
  if (filters.is_depthwise()) {
    pack_depthwise_words(filters, weights, group_at(0), sums);
  } else {
    for (int64_t group = 0; group < filters.groups; ++group)
      pack_group(filters, weights, group, group_at(group), sums);
    if (filters.have_zero_points) pack_ones(filters, group_at(filters.groups));
    if (filters.excess_weights > 0)
      cap_pairs(filters, group_at(0), static_cast<int32_t*>(packed) + excess_offset(filters));
  }
  if (weights.bias) std::copy_n(weights.bias, filters.all_filters(), row(kBiasRow));
  for (int64_t filter = 0; filter < filters.all_filters(); ++filter) {
    const int32_t zero_point = weights.zero_points[filter] - neutral_zero_point(weights.is_signed);
    row(kZeroPointRow)[filter] = zero_point;
    sums[filter] -= zero_point * static_cast<int32_t>(filters.taps * filters.channels);
  }
}

}  // namespace nnferry::kernels
