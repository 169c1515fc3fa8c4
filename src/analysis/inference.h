#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/error.h"
#include "ir/model.h"

namespace nnferry {

// Infers the fact of every value, in subgraphs too, from the declared inputs and the weights. Other
// declarations are used only for the outputs of unknown operators. Returns the nodes that fail in every run,
// whose outputs stay unknown. If there are none, returns the nodes in subgraphs that are invalid for any
// input.
std::vector<Problem> infer_facts(Model& model);

// Only sets the facts. It is cheaper, for a model that has been checked or whose faults do not matter.
void update_facts(Model& model);

// Sets the facts of one node, from the facts that its inputs have now. Fails if it cannot succeed.
void infer_facts(const Model& model, Node& node);

// The same for the nodes of each function, which must be sorted. A body serves every call, so only its own
// constants are known.
void infer_function_bodies(const Model& model);

// Sets the facts as `infer_facts` does, and also returns the faults that a run may avoid: a wrong type or
// attribute anywhere, and shapes that cannot fit in a subgraph that may be entered. One may be listed twice.
std::vector<Problem> find_all_faults(Model& model);

// The function's body for one call whose inputs have their facts, with its own facts set.
std::unique_ptr<Graph> inferred_body(const Model& model, const Function& function, const Node& call);

// The only element of an integer or bool value, if the facts tell it. The value may be null.
std::optional<int64_t> single_integer(const Value* value);

// Whether the facts of its owner's inputs show that no run enters the subgraph.
bool is_never_entered(const Graph& subgraph);

}  // namespace nnferry
