#include "kernels/integer/capped_pairs.h"

#include <algorithm>

#include "kernels/conv/convolution.h"
#include "kernels/integer/integer_layout.h"
#include "kernels/simd/processor.h"

namespace nnferry::kernels {
namespace {

int excess_of_pair(int first, int second) {
  constexpr int kLargestPair = INT16_MAX / UINT8_MAX;
  return first + second - std::clamp(first + second, -kLargestPair, kLargestPair);
}

int64_t count_in_run(const uint8_t* first, int64_t second, int64_t count, int64_t step, int flip) {
  int64_t found = 0;
  for (int64_t i = 0; i < count; ++i, first += step)
    found +=
        excess_of_pair(static_cast<int8_t>(*first ^ flip), static_cast<int8_t>(first[second] ^ flip)) != 0;
  return found;
}

}  // namespace

bool may_cap_pairs(const IntegerFilters& filters) {
  constexpr int64_t kLanesOfAvx2 = 8;
  return tile_shape().lanes == kLanesOfAvx2 && !dot_products().bytes && !filters.is_depthwise();
}

std::optional<int64_t> count_excess_weights(const IntegerFilters& filters, const IntegerWeights& weights,
                                            bool is_pointwise) {
  constexpr int64_t kPairsForOneExcess = 72;
  const int64_t pairs = filters.channels / 2;
  const int64_t next = weights.channel_stride;
  const int flip = neutral_zero_point(weights.is_signed);
  const int64_t most = is_pointwise && filters.groups == 1 ? pairs * filters.filters / kPairsForOneExcess : 0;
  int64_t count = 0;
  if (weights.filter_stride == 1) {
    for (int64_t pair = 0; pair < pairs && count <= most; ++pair)
      count += count_in_run(weights.data + 2 * pair * next, next, filters.all_filters(), 1, flip);
  } else {
    for (int64_t filter = 0; filter < filters.all_filters() && count <= most; ++filter) {
      for (int64_t tap = 0; tap < filters.taps; ++tap)
        count +=
            count_in_run(weights.data + filter * weights.filter_stride + tap, next, pairs, 2 * next, flip);
    }
  }
  return count <= most ? std::optional(count) : std::nullopt;
}

void cap_pairs(const IntegerFilters& filters, int8_t* panels, int32_t* excess) {
  const PackedLayout layout = filters.layout();
  auto* list = reinterpret_cast<ExcessWeight*>(excess + layout.panels() + 1);
  int32_t count = 0;
  int8_t* pair = panels;
  for (int64_t panel = 0; panel < layout.panels(); ++panel) {
    excess[panel] = count;
    const int64_t row_bytes = layout.padded_width(panel) * kWordBytes;
    for (int64_t word = 0; word < layout.channels; ++word) {
      for (int64_t byte = 0; byte < row_bytes; byte += 2, pair += 2) {
        const auto value = static_cast<int8_t>(excess_of_pair(pair[0], pair[1]));
        if (value == 0 || count == filters.excess_weights) continue;
        pair[0] = static_cast<int8_t>(pair[0] - value);
        list[count++] = {static_cast<uint16_t>(word * kWordBytes + byte % kWordBytes),
                         static_cast<uint8_t>(byte / kWordBytes), value};
      }
    }
  }
  excess[layout.panels()] = count;
}

std::span<const ExcessWeight> excess_of(const int32_t* excess, int64_t panels, int64_t panel) {
  const auto* list = reinterpret_cast<const ExcessWeight*>(excess + panels + 1);
  return {list + excess[panel], list + excess[panel + 1]};
}

}  // namespace nnferry::kernels
