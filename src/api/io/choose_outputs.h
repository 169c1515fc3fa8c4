#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/options.h"
#include "ir/model.h"

namespace nnferry {

// The named values, or those of the named nodes, each once. `option` is what a failure blames.
Values find_values(const Graph& graph, std::span<const std::string> names, Option option);

// The values as inputs or outputs of their graph, declared from their facts unless they are such already.
std::vector<Port> ports_for(const Values& values);

// Makes the named values, or those of the named nodes, the model's outputs, and erases all that they do not
// need. Returns the names of the inputs that went.
std::vector<std::string> choose_outputs(Model& model, std::span<const std::string> names);

}  // namespace nnferry
