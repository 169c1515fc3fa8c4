#pragma once

// Pad as a table, for an input of known sizes and a result of `shape`, both with elements.

#include <optional>
#include <vector>

#include "ops/core/operands.h"

namespace nnferry {

// Which index of the input each index of the result takes, axis by axis.
struct IndexMap {
  static constexpr int64_t kFiller = -1;

  std::vector<Ints> indices;     // empty for an axis that stays as it is
  std::optional<Tensor> filler;  // zero if absent
};

IndexMap pad_index_map(const Operands& op, const Ints& shape);

}  // namespace nnferry
