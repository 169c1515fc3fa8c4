#pragma once

// Inference and evaluation of one node whose schema is resolved. Errors name the node.

#include <functional>
#include <span>
#include <vector>

#include "ops/core/eval.h"
#include "ops/core/infer.h"

namespace nnferry {

// Infers the facts of the outputs. Small results of constant inputs are computed, and symbolic elements are
// propagated. If the operator has a schema but no implementation, the facts come from its signature alone.
std::vector<Fact> infer_node(const Node& node, std::span<const Fact* const> inputs,
                             SubgraphInference* subgraphs = nullptr);

// For a node without a schema. It names an opset only if one has the operator.
[[noreturn]] void refuse_unknown_operator(const Node& node);

// Fails unless the node is of an implemented operator and fits its signature.
void require_runnable(const Node& node);

using PreparedKernel = std::function<void(Infer&, Eval&)>;

// Whether parsing the node's attributes costs more than running it, so that the interpreter should parse them
// only once.
bool is_worth_preparing(const Node& node);
// The node's reference kernel with its attributes already parsed. Empty unless `is_worth_preparing`.
PreparedKernel prepare_node(const Node& node);

// Runs the reference kernel of a runnable node. There is one datum for each input and each output. `skipped`
// infers the output types and shapes of a loop body that runs zero times.
std::vector<Datum> evaluate_node(const Node& node, std::span<const Datum> inputs,
                                 SubgraphRunner* subgraphs = nullptr, SubgraphInference* skipped = nullptr,
                                 const PreparedKernel& prepared = {});

}  // namespace nnferry
