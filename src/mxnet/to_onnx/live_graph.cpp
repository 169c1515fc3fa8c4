#include "mxnet/to_onnx/live_graph.h"

#include <algorithm>
#include <map>

#include "base/text.h"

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
    throw error.at(node.label());
  }
  return roles;
}

void require_translations(const LiveGraph& live) {
  std::map<std::string, std::vector<const SymbolNode*>> unknown;
  for (const LiveNode& entry : live.operators) {
    const SymbolNode& node = live.symbol.nodes[entry.index];
    if (entry.translation == nullptr) unknown[node.op].push_back(&node);
  }
  if (unknown.empty()) return;
  std::vector<Problem> problems;
  for (const auto& [op, nodes] : unknown) {
    std::string where = nodes.front()->label();
    if (nodes.size() > 1) where += fmt::format(" and {} more", nodes.size() - 1);
    problems.push_back({where, fmt::format("nnferry has no translation for operator {}", quote(op))});
  }
  problems.back().remedy = "save the graph with only the operators that `nnferry ops mxnet` lists";
  throw Error(ErrorKind::kUnsupported, std::move(problems));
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
