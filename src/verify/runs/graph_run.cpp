#include "verify/runs/graph_run.h"

#include <algorithm>

#include "base/tensors/feed_index.h"
#include "base/text.h"
#include "ir/traversal.h"
#include "verify/outputs/compare.h"

namespace nnferry {
namespace {

bool is_same(const Attribute& a, const Attribute& b) {
  const auto same_tensor = [](const StoredTensor& x, const StoredTensor& y) {
    return identical(x.tensor, y.tensor);
  };
  const auto same_type = [](const Type& x, const Type& y) { return to_string(x) == to_string(y); };
  return a.type == b.type && a.ints == b.ints && a.floats == b.floats && a.strings == b.strings &&
         a.sparse_tensors.empty() && std::ranges::equal(a.tensors, b.tensors, same_tensor) &&
         std::ranges::equal(a.types, b.types, same_type);
}

}  // namespace

Bindings bind_inputs(const Graph& graph, const Feeds& feeds) {
  const FeedIndex given(feeds);
  Bindings bound;
  for (const Port& port : graph.inputs()) {
    if (const Datum* fed = given.find(port.value->name())) bound[port.value] = *fed;
  }
  return bound;
}

Values output_values(const Graph& graph) {
  Values values;
  for (const Port& port : graph.outputs()) values.push_back(port.value);
  return values;
}

GraphRun::GraphRun(const Graph& graph, Bindings given, const Values& kept)
    : graph_(graph), live_(std::move(given)) {
  for (const Node& node : graph.nodes()) {
    for (const Value* value : dependencies_of(node)) ++uses_left_[value];
  }
  for (const Port& port : graph.outputs()) ++uses_left_[port.value];
  for (const Value* value : kept) ++uses_left_[value];
}

Datum GraphRun::get(const Value* value) const {
  if (const auto entry = live_.find(value); entry != live_.end()) return entry->second;
  if (!value->has_initializer()) fail("{} is given no value", quote(value->name()));
  return value->initial_tensor();
}

Bindings GraphRun::take_operands(const Node& node) {
  finished_.insert(&node);
  Bindings operands;
  for (const Value* value : dependencies_of(node)) {
    operands[value] = get(value);
    if (--uses_left_[value] == 0) live_.erase(value);
  }
  return operands;
}

void GraphRun::set(const Value* value, Datum datum) {
  if (uses_left_[value] > 0) live_[value] = std::move(datum);
}

bool has_same_attributes(const Node& a, const Node& b) {
  return a.attributes().size() == b.attributes().size() &&
         std::ranges::all_of(a.attributes(), [&](const Attribute& attribute) {
           const Attribute* other = b.attribute(attribute.name);
           return other != nullptr && is_same(attribute, *other);
         });
}

bool has_same_inputs(const Evaluation& done, const Node& node, const Bindings& operands) {
  return std::ranges::equal(done.node->inputs(), node.inputs(), [&](const Value* a, const Value* b) {
    return a == nullptr || b == nullptr ? a == b : identical(done.operands.at(a), operands.at(b));
  });
}

bool does_the_same(const Evaluation& done, const Node& node, const Bindings& operands) {
  const Node& other = *done.node;
  const auto both_or_neither = [](const Value* a, const Value* b) {
    return (a == nullptr) == (b == nullptr);
  };
  return node.schema == other.schema && node.op_type == other.op_type && node.domain == other.domain &&
         std::ranges::equal(node.outputs(), other.outputs(), both_or_neither) &&
         has_same_attributes(node, other) && has_same_inputs(done, node, operands);
}

}  // namespace nnferry
