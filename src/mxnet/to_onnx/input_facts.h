#pragma once

#include <span>
#include <vector>

#include "mxnet/files/signature.h"
#include "mxnet/files/weights.h"
#include "mxnet/to_onnx/live_graph.h"
#include "rewrite/input_choice.h"

namespace nnferry::mxnet {

// The type and shape of each input: as the user chose, else as the signature or the variable says,
// else as its consumers expect. Sizes that nothing determines are free. Fails if nothing determines a rank.
std::vector<Fact> input_facts(const LiveGraph& live, const Weights& weights,
                              std::span<const InputChoice> inputs, const Signature& signature);

}  // namespace nnferry::mxnet
