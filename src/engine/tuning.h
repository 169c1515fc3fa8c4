#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "engine/constants.h"
#include "ops/operands.h"

namespace nnferry::engine {

class StageBuilder;

// How a node runs on tuned kernels. All that does not depend on the shapes of a run is done by now.
struct Tuning {
  // The inputs that are read during a run. All other inputs are constants.
  std::vector<const Value*> operands;
  // Adds the steps for the present shapes, which inference has accepted. False, before anything is added, if
  // no kernel takes them.
  std::function<bool(StageBuilder&)> bind;
  // The chain of later nodes whose work is in the packed weights.
  std::vector<const Node*> folded;
};

// Nothing where only the reference kernel will do, which includes every node that is in error.
std::optional<Tuning> tune(const Node& node, const Constants& constants);

// The node that uses the value once, if nothing else needs it: no other node, subgraph or graph output.
const Node* sole_user(const Value& value);

// One for each kind of node. `op` knows the constant inputs only.
using Tuner = std::optional<Tuning>(const Operands& op, const Constants& constants);
Tuner tune_conv, tune_gemm, tune_matmul;
Tuner tune_affine, tune_add, tune_relu, tune_clip, tune_leaky_relu, tune_prelu;
Tuner tune_pool, tune_global_pool;
Tuner tune_concat, tune_reshape, tune_identity, tune_dropout;

}  // namespace nnferry::engine
