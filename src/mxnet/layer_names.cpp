#include "mxnet/layer_names.h"

#include <algorithm>
#include <vector>

#include "base/error.h"
#include "base/near_names.h"
#include "base/text.h"

namespace nnferry::mxnet {
namespace {

// Variables with the same name count as one.
std::vector<size_t> nodes_named(const Symbol& symbol, std::string_view name) {
  std::vector<size_t> found;
  bool has_variable = false;
  for (size_t index = 0; index < symbol.nodes.size(); ++index) {
    const SymbolNode& node = symbol.nodes[index];
    if (node.name != name || (node.is_variable() && has_variable)) continue;
    has_variable |= node.is_variable();
    found.push_back(index);
  }
  return found;
}

// The nodes called `name`. If there are none, `name` is read as NODE_SUFFIX, with the longest NODE that
// exists.
std::vector<Layer> layers_matching(const Symbol& symbol, std::string_view name, Option option) {
  std::vector<Layer> layers;
  for (const size_t node : nodes_named(symbol, name)) layers.push_back({node});
  for (std::string_view stem = name; layers.empty() && stem.find('_') != std::string_view::npos;) {
    stem = stem.substr(0, stem.rfind('_'));
    for (const size_t node : nodes_named(symbol, stem)) {
      if (!symbol.nodes[node].is_variable()) layers.push_back({node, std::string(name), option});
    }
  }
  return layers;
}

}  // namespace

Layer find_layer(const Symbol& symbol, std::string_view name, Option option) {
  if (const size_t at = name.rfind('@'); at != std::string_view::npos) {
    const std::vector<Layer> same_name = layers_matching(symbol, name.substr(0, at), option);
    const int64_t ordinal = parse_integer(name.substr(at + 1)).value_or(0);
    if (ordinal >= 1 && ordinal <= std::ssize(same_name)) return same_name[ordinal - 1];
  }
  const std::vector<Layer> layers = layers_matching(symbol, name, option);
  if (layers.empty()) fail_no_layer(symbol, name, option);
  if (layers.size() == 1) return layers.front();
  fail("{3} names {0}, but {2} nodes have that name; choose one, from {1}@1 to {1}@{2}", quote(name),
       printable(name), layers.size(), option);
}

void fail_no_layer(const Symbol& symbol, std::string_view name, Option option,
                   std::vector<std::string> names) {
  // If the user wrote an output suffix, the suggestions have one too.
  const bool has_suffix = name.find("_o") != std::string_view::npos;
  for (const SymbolNode& node : symbol.nodes) {
    if (node.is_variable()) continue;
    names.push_back(node.name);
    if (has_suffix && node.name + "_output" != name) names.push_back(node.name + "_output");
  }
  const std::string suggestion = suggest_names(name, names);
  fail("{} names {}, which is no layer of the graph; {}", option, quote(name),
       suggestion.empty() ? "give the \"name\" of a node in the symbol file" : suggestion);
}

std::string layer_name(const Symbol& symbol, size_t node) {
  const std::string& name = symbol.nodes[node].name;
  const std::vector<size_t> same_name = nodes_named(symbol, name);
  if (!name.empty() && same_name.size() == 1) return name;
  return fmt::format("{}@{}", name, std::ranges::find(same_name, node) - same_name.begin() + 1);
}

}  // namespace nnferry::mxnet
