#pragma once

#include <optional>

#include "ir/node.h"

namespace nnferry {

// The keys that a DictVectorizer or a sparse CastMap looks up, in the order of its output's columns.
std::optional<Tensor> keys_looked_up(const Node& node);

}  // namespace nnferry
