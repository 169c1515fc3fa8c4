#pragma once

// Applying one resolved node to facts or to data. Errors name the node.

#include <functional>
#include <span>
#include <vector>

#include "ops/core/eval.h"
#include "ops/core/infer.h"

namespace nnferry {

// The facts of the outputs. Small results of constant inputs are computed, and symbolic elements are
// followed. For an operator that has a schema but no implementation, only the signature speaks.
std::vector<Fact> infer_node(const Node& node, std::span<const Fact* const> inputs,
                             SubgraphInference* subgraphs = nullptr);

// Fails unless the node is of an implemented operator and fits its signature.
void require_runnable(const Node& node);

using PreparedKernel = std::function<void(Infer&, Eval&)>;

// Whether reading the node's attributes costs more than a run. The interpreter then does it once.
bool is_worth_preparing(const Node& node);
// The reference kernel of a runnable node with its attributes read. Empty unless it is worth preparing.
PreparedKernel prepare_node(const Node& node);

// Runs the reference kernel of a runnable node. There is one datum for each input and each output.
// `skipped` tells the types and shapes that a body would have given if it had run.
std::vector<Datum> evaluate_node(const Node& node, std::span<const Datum> inputs,
                                 SubgraphRunner* subgraphs = nullptr, SubgraphInference* skipped = nullptr,
                                 const PreparedKernel& prepared = {});

}  // namespace nnferry
