#pragma once

#include <vector>

#include "base/error.h"
#include "ir/model.h"
#include "target/profile.h"

namespace nnferry::target {

// All take a model with its facts and without local functions.

// Each node that is not legal, in subgraphs too. A pattern is listed once, at its root.
std::vector<Problem> illegal_nodes(const Profile& profile, const Model& model);

// Opsets and IR version, and the types and sizes of the inputs and outputs.
std::vector<Problem> illegal_interface(const Profile& profile, const Model& model);

// The inputs that have a free size or no shape.
Values inputs_with_free_sizes(const Graph& graph);

// Whether a weight lies in another file.
bool has_external_data(const Model& model);

}  // namespace nnferry::target
