#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ir/model.h"
#include "rewrite/input_choice.h"

namespace nnferry {

// A fixed size of an input that the user wants free, or fixed at another number.
struct SizeChange {
  std::string input;
  int64_t axis = 0;
  int64_t before = 0;
  Dim after;
  std::optional<Problem> traced;  // why the size counts as fixed, if it was declared free
};

enum class FixedSizes { kRefuse, kList };

// Fixes or renames free sizes of the model's inputs, and declares the outputs' shapes that follow. Fails if a
// choice contradicts an input's declaration or the graph. Fixed sizes stay as they are. With `kList`, so do
// sizes that are only declared free; see traced_sizes.h.
std::vector<SizeChange> narrow_inputs(Model& model, std::span<const InputChoice> choices,
                                      FixedSizes fixed = FixedSizes::kRefuse);

}  // namespace nnferry
