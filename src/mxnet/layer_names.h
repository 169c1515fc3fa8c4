#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/options.h"
#include "mxnet/files/symbol.h"

namespace nnferry::mxnet {

// A layer that the user named with an option.
struct Layer {
  size_t node = 0;
  std::string output;  // as get_internals() lists it; empty for all of the node's outputs
  Option option = Option::kOutputs;
};

// Finds a layer by its node's name, by NODE_SUFFIX as in get_internals(), or by either with "@N" for the Nth
// node of that name. A node's suffixes are only known after translation, so the caller must check `output`.
Layer find_layer(const Symbol& symbol, std::string_view name, Option option);

// Fails, suggesting similar names from among the nodes and `names`.
[[noreturn]] void fail_no_layer(const Symbol& symbol, std::string_view name, Option option,
                                std::vector<std::string> names = {});

// The shortest name by which `find_layer` finds a node.
std::string layer_name(const Symbol& symbol, size_t node);

}  // namespace nnferry::mxnet
