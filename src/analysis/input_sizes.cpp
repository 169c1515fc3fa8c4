#include "analysis/input_sizes.h"

#include <algorithm>
#include <memory>
#include <utility>

#include "ir/traversal.h"
#include "symbolic/same_name_symbols.h"

namespace nnferry {
namespace {

// The graph's own nodes that its outputs need. A subgraph may not run, so control flow is left out.
std::unordered_set<const Node*> nodes_of_every_run(const Graph& graph) {
  std::unordered_set<const Node*> needed;
  Values pending;
  for (const Port& port : graph.outputs()) pending.push_back(port.value);
  while (!pending.empty()) {
    const Node* node = pending.back()->producer();
    pending.pop_back();
    if (node == nullptr || !needed.insert(node).second) continue;
    for (Value* dependency : dependencies_of(*node)) pending.push_back(dependency);
  }
  std::erase_if(needed,
                [](const Node* node) { return node->schema == nullptr || !node->subgraphs().empty(); });
  return needed;
}

}  // namespace

InputSizes::InputSizes(const Graph& graph) {
  for (const Port& port : graph.inputs()) facts_.push_back(fact_of(port.declared.type, false));
  if (std::ranges::any_of(name_counts_, [](const auto& entry) { return entry.second > 1; }))
    always_run_ = nodes_of_every_run(graph);
}

// Exporters name a size of a sequence's items to say that it varies, also from one item to the next.
Fact InputSizes::fact_of(const Type& type, bool in_sequence) {
  Fact fact = Fact::declared(type);
  if (fact.item && type.inner)
    fact.item =
        std::make_shared<const Fact>(fact_of(*type.inner, in_sequence || type.kind == Kind::kSequence));
  if (!fact.shape || !type.shape) return fact;
  for (size_t axis = 0; axis < fact.shape->size(); ++axis) {
    Dim& size = (*fact.shape)[axis];
    const std::string name = (*type.shape)[axis].name.value_or("");
    if (!size.is_constant()) size = in_sequence || name.empty() ? Dim::unknown() : size_named(name);
  }
  return fact;
}

Dim InputSizes::size_named(const std::string& name) { return symbol_instance(name, name_counts_[name]++); }

void InputSizes::learn(const EqualityLog& log) {
  for (const auto& pair : log.pairs()) {
    const Dim a = resolved(pair.first);
    const Dim b = resolved(pair.second);
    if (should_merge_into(a, b)) {
      replace(a, b);
    } else if (should_merge_into(b, a)) {
      replace(b, a);
    }
  }
}

bool InputSizes::take_changed() {
  if (!std::exchange(changed_, false)) return false;
  for (Fact& fact : facts_) {
    if (fact.shape)
      std::ranges::transform(*fact.shape, fact.shape->begin(),
                             [&](const Dim& size) { return resolved(size); });
  }
  return true;
}

Dim InputSizes::resolved(const Dim& size) const {
  return replace_symbols(size, [&](const Dim& symbol) {
    const auto found = std::ranges::find(replaced_, symbol, &std::pair<Dim, Dim>::first);
    return found != replaced_.end() ? found->second : symbol;
  });
}

void InputSizes::replace(const Dim& symbol, const Dim& by) {
  for (auto& [size, earlier] : replaced_)
    earlier = replace_symbols(earlier, [&](const Dim& each) { return each == symbol ? by : each; });
  replaced_.emplace_back(symbol, by);
  changed_ = true;
}

}  // namespace nnferry
