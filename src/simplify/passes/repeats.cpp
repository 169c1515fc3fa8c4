// Common subexpression elimination, within a graph and from enclosing graphs.
#include <algorithm>
#include <map>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "ops/core/registry.h"
#include "ops/traits/query.h"
#include "simplify/pass.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

constexpr int64_t kMaxComparedElements = 1024;

using Computed = std::unordered_map<std::string, Node*>;

// With its length, so that different lists never give one key.
template <class List>
void append(std::string& key, const List& list) {
  key += std::to_string(list.size()) + ":";
  if (!list.empty()) key.append(reinterpret_cast<const char*>(list.data()), list.size() * sizeof(list[0]));
}

bool is_default(const Node& node, const Attribute& attribute) {
  const AttributeSpec* spec = node.schema->attribute(attribute.name);
  return spec != nullptr && attribute.type == AttributeType::kInt && attribute.ints == spec->default_ints;
}

std::optional<std::string> key_of(const Attribute& attribute) {
  if (!attribute.graphs.empty() || !attribute.sparse_tensors.empty() || !attribute.types.empty()) return {};
  std::string key;
  append(key, attribute.ints);
  append(key, attribute.floats);
  for (const std::string& text : attribute.strings) append(key, text);
  for (const StoredTensor& stored : attribute.tensors) {
    if (stored.tensor.size() > kMaxComparedElements || stored.tensor.dtype() == DType::kString) return {};
    append(key, stored.tensor.type_text());
    append(key, stored.tensor.raw());
  }
  return key;
}

bool may_be_shared(const Node& node) {
  const Operator* op = node.schema != nullptr ? find_operator(node.schema) : nullptr;
  if (op == nullptr || op->traits.random) return false;
  // Runtimes fuse each quantized operator with a pair of its own.
  if (node.op_type == "QuantizeLinear" || node.op_type == "DequantizeLinear") return false;
  // A repeated output becomes an Identity, which takes only tensors in every opset.
  return std::ranges::none_of(node.outputs(), [&](const Value* output) {
    return output != nullptr && output->is_output() &&
           (node.is("Identity") || output->fact.kind != Kind::kTensor);
  });
}

// Equal keys mean equal results.
std::optional<std::string> key_of(const Node& node) {
  if (!may_be_shared(node)) return {};
  std::vector<const void*> operands(node.inputs().begin(), node.inputs().end());
  if (has_class(node, OpClass::kCommutative)) std::ranges::sort(operands);
  operands.push_back(node.schema);
  std::string key;
  append(key, operands);
  for (const Value* output : node.outputs()) key += output != nullptr ? '+' : '-';

  std::map<std::string, std::string> attributes;
  for (const Attribute& attribute : node.attributes()) {
    const std::optional<std::string> value = key_of(attribute);
    if (!value) return {};
    if (!is_default(node, attribute)) attributes[attribute.name] = *value;
  }
  for (const auto& [name, value] : attributes) {
    append(key, name);
    append(key, value);
  }
  return key;
}

bool share_within(const Model& model, Graph& graph, Computed& computed) {
  bool changed = false;
  std::vector<std::string> own_keys;
  for (Node& node : graph.nodes()) {
    for (Graph* subgraph : node.subgraphs()) changed |= share_within(model, *subgraph, computed);
    const std::optional<std::string> key = key_of(node);
    if (!key) continue;
    const auto [entry, is_new] = computed.try_emplace(*key, &node);
    if (is_new) {
      own_keys.push_back(*key);
      continue;
    }
    const auto earlier = entry->second->outputs();
    Patch(model, node, opset_of(model)).replace_with({earlier.begin(), earlier.end()});
    changed = true;
  }
  for (const std::string& key : own_keys) computed.erase(key);
  return changed;
}

bool share_results(const Model& model, Graph& graph, const Options& /*options*/) {
  Computed computed;
  return graph.parent() == nullptr && !may_refer_by_name(model) && share_within(model, graph, computed);
}

}  // namespace

Pass repeats_pass() {
  return {.name = "repeats", .summary = "Eliminates common subexpressions", .whole_graph = share_results};
}

}  // namespace nnferry::simplify
