#pragma once

#include <span>
#include <string>
#include <vector>

#include "base/options.h"
#include "ir/model.h"

namespace nnferry {

// The named values, or the outputs of the named nodes, each once. Error messages name `option`.
Values find_values(const Graph& graph, std::span<const std::string> names, Option option);

// Ports for the values. An existing input or output keeps its declaration, and other values are declared from
// their facts.
std::vector<Port> ports_for(const Values& values);

// Makes the named values, or the outputs of the named nodes, the model's outputs, and erases all that they do
// not need. Returns the names of the inputs that were removed.
std::vector<std::string> choose_outputs(Model& model, std::span<const std::string> names);

}  // namespace nnferry
