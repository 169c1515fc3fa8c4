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

// A copy of the model that the target can load. If that is impossible, throws an error that lists every node
// that blocks it.
Moved move_model(const Model& original, const Target& target);

bool can_move(const Model& original, const Target& target);

// Inlines the local functions. A function may import a different opset than its model; its nodes are then
// converted to the model's opset.
void inline_at_own_opset(Model& model);

// For a target that the model cannot reach, the nearest opset that it can.
std::optional<int> nearest_possible_opset(const Model& original, Target target);

}  // namespace nnferry::opset
