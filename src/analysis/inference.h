#pragma once

#include <vector>

#include "base/error.h"
#include "ir/model.h"

namespace nnferry {

// Sets the fact of every value, in subgraphs too, from the declared inputs and the weights. Other
// declarations count only behind an operator that nnferry does not know. Returns the nodes that cannot
// succeed in any run; their outputs stay unknown.
std::vector<Problem> infer_facts(Model& model);

// The same for one node, from the facts that its inputs have now. Fails if it cannot succeed.
void infer_facts(const Model& model, Node& node);

}  // namespace nnferry
