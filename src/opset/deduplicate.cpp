#include "opset/deduplicate.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "base/text.h"
#include "ops/core/registry.h"
#include "rewrite/dead_code.h"

namespace nnferry::opset {
namespace {

constexpr int64_t kMaxElementsInName = 4;

using TensorKey = std::pair<std::string, std::string_view>;
using AttributeKey =
    std::tuple<std::string, Ints, std::string, std::vector<std::string>, std::vector<TensorKey>>;
using NodeKey = std::tuple<const Schema*, Values, size_t, std::vector<AttributeKey>>;

TensorKey key_of(const Tensor& tensor) { return {tensor.type_text(), tensor.raw()}; }

bool may_be_random(const Node& node) {
  const Operator* op = find_operator(node.schema);
  return op != nullptr && op->traits.random;
}

// A key that is equal for nodes that compute the same outputs, or nullopt if that cannot be decided simply.
std::optional<NodeKey> key_of(const Node& node) {
  if (node.schema == nullptr || may_be_random(node) || std::ranges::count(node.outputs(), nullptr) > 0)
    return std::nullopt;
  std::vector<AttributeKey> attributes;
  for (const Attribute& attribute : node.attributes()) {
    std::vector<TensorKey> tensors;
    for (const StoredTensor& stored : attribute.tensors) {
      if (stored.tensor.dtype() == DType::kString) return std::nullopt;
      tensors.push_back(key_of(stored.tensor));
    }
    std::string floats;  // as text, since NaN has no order and -0 equals 0
    for (const float number : attribute.floats) floats += fmt::format("{} ", number);
    const bool is_plain =
        !(attribute.ints.empty() && floats.empty() && attribute.strings.empty() && tensors.empty());
    if (!is_plain || !attribute.reference.empty()) return std::nullopt;
    attributes.emplace_back(attribute.name, attribute.ints, floats, attribute.strings, tensors);
  }
  return NodeKey{
      node.schema, {node.inputs().begin(), node.inputs().end()}, node.outputs().size(), attributes};
}

// "float_0.5" for a scalar, "int64s_0_-1" for a vector.
std::optional<std::string> name_from_contents(const Tensor& tensor) {
  if (tensor.rank() > 1 || tensor.size() > kMaxElementsInName) return std::nullopt;
  std::string name = fmt::format("constant/{}{}", name_of(tensor.dtype()), tensor.rank() == 1 ? "s" : "");
  if (is_float(tensor.dtype())) {
    for (const double number : tensor.as<double>().copy()) name += fmt::format("_{:g}", number);
  } else if (is_integer(tensor.dtype())) {
    for (const int64_t number : tensor.ints()) name += fmt::format("_{}", number);
  } else {
    return std::nullopt;
  }
  return name;
}

}  // namespace

Deduplicator::Deduplicator(Graph& graph) : graph_(graph) { remember(graph); }

void Deduplicator::remember(const Graph& graph) {
  for (const Value* weight : graph.initializers()) value_names_.insert(weight->name());
  for (const Node& node : graph.nodes()) {
    nodes_.insert(&node);
    for (const Value* output : node.outputs()) {
      if (output != nullptr) value_names_.insert(output->name());
    }
    for (const Graph* subgraph : node.subgraphs()) remember(*subgraph);
  }
}

// A replacement takes over the name of the value that it replaces, so it counts as original and is left
// alone.
bool Deduplicator::is_added(const Value* value) const {
  return value != nullptr && !value->is_input() && !value->is_output() &&
         !value_names_.contains(value->name());
}

void Deduplicator::run(Graph& graph) const {
  merge_constants(graph);
  merge_nodes(graph);
  make_node_names_unique(graph);
  for (const Node& node : graph.nodes()) {
    for (Graph* subgraph : node.subgraphs()) run(*subgraph);
  }
}

void Deduplicator::merge_constants(Graph& graph) const {
  std::map<TensorKey, Value*> firsts;
  for (Value* constant : graph.initializers()) {
    if (!is_added(constant) || !constant->initializer) continue;
    const Tensor& tensor = constant->initializer->tensor;
    if (tensor.dtype() == DType::kString) continue;
    const auto [first, is_new] = firsts.try_emplace(key_of(tensor), constant);
    if (!is_new) {
      constant->replace_uses_with(first->second);
      drop_initializer(*constant);
    } else if (const std::optional<std::string> name = name_from_contents(tensor)) {
      constant->rename(graph.fresh_name(*name));
    }
  }
}

void Deduplicator::merge_nodes(Graph& graph) const {
  std::map<NodeKey, const Node*> firsts;
  for (Node& node : graph.nodes()) {
    if (!std::ranges::all_of(node.outputs(), [&](const Value* output) { return is_added(output); })) continue;
    std::optional<NodeKey> key = key_of(node);
    if (!key) continue;
    const auto [first, is_new] = firsts.try_emplace(std::move(*key), &node);
    if (is_new) continue;
    for (size_t position = 0; position < node.outputs().size(); ++position)
      node.output(position)->replace_uses_with(first->second->output(position));
    graph.erase(node);
  }
}

// ONNX Runtime rejects duplicate node names, and an added node's name is only guaranteed to differ from value
// names.
void Deduplicator::make_node_names_unique(Graph& graph) const {
  std::unordered_set<std::string> taken;
  for (const Node& node : graph.nodes()) {
    if (nodes_.contains(&node)) taken.insert(node.name);
  }
  for (Node& node : graph.nodes()) {
    if (nodes_.contains(&node) || node.name.empty()) continue;
    while (!taken.insert(node.name).second) node.name = graph.fresh_name(node.name);
  }
}

}  // namespace nnferry::opset
