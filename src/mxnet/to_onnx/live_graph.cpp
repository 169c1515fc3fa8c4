#include "mxnet/to_onnx/live_graph.h"

#include <algorithm>

#include "mxnet/to_onnx/unknown_operators.h"

namespace nnferry::mxnet {
namespace {

// Every input of an unknown operator counts as data.
std::vector<Role> roles_of(const SymbolNode& node, const Translation* translation) {
  std::vector<Role> roles(node.inputs.size(), Role::kData);
  if (translation == nullptr) return roles;
  try {
    for (size_t position = 0; position < roles.size(); ++position)
      roles[position] = translation->role(node, position);
  } catch (const Error& error) {
    throw error.at(node.place());
  }
  return roles;
}

}  // namespace

LiveGraph::LiveGraph(const Symbol& whole) : symbol(whole) {
  std::vector<bool> is_live(symbol.nodes.size());
  for (const Edge& head : symbol.heads) is_live[head.node] = true;
  for (size_t index = symbol.nodes.size(); index-- > 0;) {
    const SymbolNode& node = symbol.nodes[index];
    if (!is_live[index] || node.is_variable()) continue;
    const Translation* translation = find_translation(node.op);
    operators.push_back({index, translation, roles_of(node, translation)});
    for (size_t position = 0; position < node.inputs.size(); ++position) {
      if (operators.back().roles[position] != Role::kLabel) is_live[node.inputs[position].node] = true;
    }
  }
  std::ranges::reverse(operators);
  for (size_t index = 0; index < symbol.nodes.size(); ++index) {
    if (is_live[index] && symbol.nodes[index].is_variable()) variables.push_back(index);
  }
  require_translations(*this);
}

}  // namespace nnferry::mxnet
