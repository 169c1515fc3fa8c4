#pragma once

// Maintains the parts of a model other than its nodes: weights listed as inputs, declared types and opset
// imports.

#include <set>
#include <string>

#include "ir/model.h"

namespace nnferry::simplify {

// Takes weights off the list of inputs, but for those in `kept`. Returns how many.
int64_t remove_weights_from_inputs(Model& model, const std::set<std::string>& kept = {});
// IR version 3 requires every weight to be a graph input. Weights in subgraphs cannot be, so they raise it to
// version 4.
void add_weights_to_inputs_if_required(Model& model);

// Drops the entries of value_info that contradict the facts. Outputs and annotated entries are declared anew
// instead. Returns how many.
int64_t fix_declarations(Graph& graph);

// Removes duplicate opset imports and adds missing ones. Returns whether anything changed.
bool fix_imports(Model& model);

}  // namespace nnferry::simplify
