#pragma once

#include <optional>
#include <string>
#include <vector>

#include "ir/model.h"
#include "opset/target.h"

namespace nnferry::opset {

struct Moved {
  Model model;
  std::vector<std::string> notes;
};

// A copy that the target can load. Refuses, listing every node in the way.
Moved move_model(const Model& original, const Target& target);

bool can_move(const Model& original, const Target& target);

// Inlines the local functions. A function may import another opset than its model, and its nodes then move to
// the model's.
void inline_at_own_opset(Model& model);

// For a target that is refused: how near to it the model can move.
std::optional<int> nearest_possible_opset(const Model& original, Target target);

}  // namespace nnferry::opset
