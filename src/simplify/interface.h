#pragma once

// What a file says around its nodes: listed weights, declarations and imports.

#include <set>
#include <string>

#include "ir/model.h"

namespace nnferry::simplify {

// Takes weights off the list of inputs, but for those in `kept`. Returns how many.
int64_t unlist_weights(Model& model, const std::set<std::string>& kept = {});
// IR version 3 wants every weight among the inputs. A subgraph cannot list its own, which takes version 4.
void list_weights_if_required(Model& model);

// Drops the entries of value_info that the facts contradict, and renews such outputs. Returns how many.
int64_t mend_declarations(Graph& graph);

// Imports each domain once, and states those that were taken for granted. Returns whether that was needed.
bool mend_imports(Model& model);

}  // namespace nnferry::simplify
