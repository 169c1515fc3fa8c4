#include "mxnet/to_onnx/unknown_operators.h"

#include <algorithm>
#include <map>
#include <set>

#include "base/codes.h"
#include "base/options.h"
#include "base/text.h"
#include "mxnet/layer_names.h"
#include "mxnet/to_onnx/variables.h"

namespace nnferry::mxnet {
namespace {

// For each error message, the nodes that it applies to.
using Findings = std::map<std::string, std::vector<const SymbolNode*>>;

std::string finding_for(const SymbolNode& node) {
  const auto type = node.attributes.find("op_type");
  if (node.op == "Custom" && type != node.attributes.end())
    return fmt::format("Custom operator {} is code that the checkpoint does not hold", quote(type->second));
  return fmt::format("nnferry has no translation for operator {}", quote(node.op));
}

// Whether the node and the bodies of its control flow have translations.
bool check_node(const SymbolNode& node, Findings& findings) {
  if (node.is_variable()) return true;
  if (find_translation(node.op) == nullptr) {
    findings[finding_for(node)].push_back(&node);
    return false;
  }
  if (node.op != "_foreach" && node.op != "_while_loop" && node.op != "_cond") return true;
  bool is_known = true;
  for (const Symbol& body : node.subgraphs) {
    for (const SymbolNode& inner : body.nodes) is_known &= check_node(inner, findings);
  }
  return is_known;
}

// The last layers that depend on an input but not on any `unknown` node. The graph could be cut there.
std::set<size_t> last_layers_before(const LiveGraph& live, const std::set<size_t>& unknown) {
  const std::vector<SymbolNode>& nodes = live.symbol.nodes;
  std::vector<bool> is_blocked(nodes.size());
  std::vector<bool> reads_input(nodes.size());
  for (const size_t index : likely_inputs(live)) reads_input[index] = true;

  std::set<size_t> layers;
  const auto offer = [&](size_t index) {
    if (!is_blocked[index] && reads_input[index] && !nodes[index].is_variable()) layers.insert(index);
  };
  for (const LiveNode& entry : live.operators) {
    std::vector<size_t> sources;
    for (size_t position = 0; position < entry.roles.size(); ++position) {
      if (entry.roles[position] != Role::kLabel) sources.push_back(nodes[entry.index].inputs[position].node);
    }
    reads_input[entry.index] =
        std::ranges::any_of(sources, [&](size_t source) -> bool { return reads_input[source]; });
    is_blocked[entry.index] =
        unknown.contains(entry.index) ||
        std::ranges::any_of(sources, [&](size_t source) -> bool { return is_blocked[source]; });
    if (is_blocked[entry.index]) std::ranges::for_each(sources, offer);
  }
  for (const Edge& head : live.symbol.heads) offer(head.node);
  return layers;
}

Remedy remedy_for(const LiveGraph& live, const std::set<size_t>& unknown) {
  const std::string rewrite = "save the graph with only the operators that `nnferry ops mxnet` lists";
  std::vector<Setting> ends;
  for (const size_t index : last_layers_before(live, unknown))
    ends.push_back({Option::kOutputs, layer_name(live.symbol, index)});
  if (ends.empty())
    return fmt::format("no layer lies between the inputs and these, so {} cannot cut them off; {}",
                       Option::kOutputs, rewrite);
  return advise("keep the layers before these with {} or " + rewrite, std::move(ends));
}

}  // namespace

void require_translations(const LiveGraph& live) {
  Findings findings;
  std::set<size_t> unknown;
  for (const LiveNode& entry : live.operators) {
    if (!check_node(live.symbol.nodes[entry.index], findings)) unknown.insert(entry.index);
  }
  if (unknown.empty()) return;
  std::vector<Problem> problems;
  for (const auto& [finding, nodes] : findings) {
    Place where = nodes.front()->place();
    if (nodes.size() > 1) where.text += fmt::format(" and {} more", nodes.size() - 1);
    problems.push_back({where, finding, {}, Code::kUnknownOperator});
  }
  problems.back().remedy = remedy_for(live, unknown);
  throw Error(ErrorKind::kUnsupported, std::move(problems));
}

}  // namespace nnferry::mxnet
