#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "kernels/integer/integer_product.h"

// AVX2 multiplies bytes faster than int16, but adds the products of two neighbours in an int16, which
// saturates. That cannot happen if their weights add up to at most 128 in size, as nearly all do. The others
// are capped, and what is cut off is multiplied separately.
namespace nnferry::kernels {

struct ExcessWeight {
  uint16_t channel;
  uint8_t column;  // in its panel
  int8_t value;
};

// Whether the instruction set in use has such a kernel for these filters.
bool may_cap_pairs(const IntegerFilters& filters);

// For IntegerFilters::excess_weights. Nothing if there are too many to gain from it. Only a pointwise product
// of one group can have any.
std::optional<int64_t> count_excess_weights(const IntegerFilters& filters, const IntegerWeights& weights,
                                            bool is_pointwise);

// Caps packed weights. Writes an int32 for each panel and one more, with where its excess starts, and then
// that.
void cap_pairs(const IntegerFilters& filters, int8_t* panels, int32_t* excess);

// From what `cap_pairs` wrote.
std::span<const ExcessWeight> excess_of(const int32_t* excess, int64_t panels, int64_t panel);

}  // namespace nnferry::kernels
