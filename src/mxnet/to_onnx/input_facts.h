#pragma once

#include <span>
#include <vector>

#include "mxnet/files/signature.h"
#include "mxnet/files/weights.h"
#include "mxnet/to_onnx/live_graph.h"
#include "rewrite/input_choice.h"

namespace nnferry::mxnet {

// The type and shape of each input, from the first source that has them: the user, the signature file, the
// variable's annotations, or what its consumers expect. Sizes that nothing determines are dynamic. Fails if
// nothing determines a rank.
std::vector<Fact> input_facts(const LiveGraph& live, const Weights& weights,
                              std::span<const InputChoice> inputs, const Signature& signature);

}  // namespace nnferry::mxnet
