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

// By a node's name, by NODE_SUFFIX as in get_internals(), or by either with "@N" for the Nth of that name.
// Only translation tells a node's suffixes, so the caller checks that `output` is one of them.
Layer find_layer(const Symbol& symbol, std::string_view name, Option option);

// Fails, with near ones of the nodes' names and of `names`.
[[noreturn]] void fail_no_layer(const Symbol& symbol, std::string_view name, Option option,
                                std::vector<std::string> names = {});

// The shortest name by which `find_layer` finds a node.
std::string layer_name(const Symbol& symbol, size_t node);

}  // namespace nnferry::mxnet
