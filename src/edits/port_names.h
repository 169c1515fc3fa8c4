#pragma once

// Finding the input or output that an option names, and renaming it.

#include <span>
#include <string>
#include <vector>

#include "base/options.h"
#include "edits/options.h"
#include "ir/graph.h"

namespace nnferry::edits {

enum class Ports { kInputs, kInputsAndOutputs };

// Null if there is none of that name.
const Port* port_named(const std::vector<Port>& ports, const std::string& name);

// The value of that name, or the only input for an empty one. Fails with a list of the names that would do.
Value* find_port(const Graph& graph, const std::string& name, Ports among, Option option);

// Renames all at once, so two may swap. An inner value that has a new name gets another.
// Fails if an input or output keeps it.
void rename_ports(Graph& graph, std::span<const Renaming> renamings);

}  // namespace nnferry::edits
