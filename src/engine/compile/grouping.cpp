#include "engine/compile/grouping.h"

#include <algorithm>
#include <set>
#include <unordered_map>

#include "ir/traversal.h"

namespace nnferry::engine {
namespace {

using Nodes = std::vector<const Node*>;

bool contains(const auto& range, const auto& item) { return std::ranges::find(range, item) != range.end(); }

// For lists that may be as long as the graph: the inputs of a Concat, or a chain that is folded into weights.
template <class Item>
class SortedList {
 public:
  explicit SortedList(std::vector<Item> items) : items_(std::move(items)) { std::ranges::sort(items_); }
  bool contains(Item item) const { return std::ranges::binary_search(items_, item); }

 private:
  std::vector<Item> items_;
};

// Fills in the default result. Declines if the nodes have inputs or outputs that the lowering does not
// handle.
std::optional<Decline> complete(Lowering& lowering, const Nodes& nodes, const Constants& constants) {
  if (lowering.results.empty()) lowering.results = {nodes.back()->output()};
  std::erase(lowering.results, nullptr);
  if (lowering.results.empty()) return decline("its first output is omitted");
  const SortedList operands(lowering.operands);
  const SortedList results(lowering.results);
  const SortedList members(nodes);
  const auto is_supplied = [&](const Value* input) {
    return !input || constants.known_when_binding(input) || operands.contains(input) ||
           members.contains(input->producer());
  };
  const auto is_given = [&](const Value* output) {
    if (!output || results.contains(output) || constants.known_when_binding(output)) return true;
    const auto is_inside = [&](const auto& use) { return members.contains(use.node); };
    return !output->is_output() && std::ranges::all_of(output->uses(), is_inside);
  };
  for (const Node* node : nodes) {
    if (!node->schema) return not_applicable();
    for (const Value* input : node->inputs()) {
      if (!is_supplied(input)) return not_constant(input);
    }
    for (const Value* output : node->outputs()) {
      if (!is_given(output)) return decline("the output {} is not supported", output);
    }
  }
  return std::nullopt;
}

// Keeps what a rule has answered for a single node.
void add_candidate(Candidates& candidates, OrDecline<Lowering>&& lowering, const Node* node,
                   const Constants& constants) {
  if (!lowering) {
    if (lowering.why().has_reason()) candidates.declines.push_back(lowering.why());
  } else if (const auto why = complete(*lowering, {node}, constants)) {
    candidates.declines.push_back(*why);
  } else {
    candidates.lowerings.push_back(std::move(*lowering));
  }
}

Operation operation_of(Nodes nodes, std::function<Candidates()> candidates) {
  return {std::move(nodes), std::make_shared<const runtime::Lazy<Candidates>>(std::move(candidates))};
}

// A node of a group is lowered by itself only when the group has failed to bind.
Operation alone(const Node* node, const Constants& constants) {
  return operation_of({node}, [node, context = Context(constants)] {
    Candidates candidates;
    for (const Rule& rule : all_rules()) {
      OrDecline<Lowering> lowering = try_rule(rule, *node, context);
      if (!lowering || lowering->folded.empty())
        add_candidate(candidates, std::move(lowering), node, context);
    }
    return candidates;
  });
}

class Grouping {
 public:
  Grouping(const Nodes& nodes, const Constants& constants, Notes& notes)
      : nodes_(nodes),
        notes_(notes),
        context_(constants, {nodes.begin(), nodes.end()}),
        owner_(nodes.size()),
        leading_(nodes.size()) {
    for (size_t position = 0; position < nodes.size(); ++position) positions_[nodes[position]] = position;
    for (const Rule& pattern : all_patterns()) {
      for (const Node* node : nodes) try_pattern(pattern, node);
    }
    for (const Node* node : nodes) {
      if (context_.is_unclaimed(node)) lower(node);
    }
  }

  // Fusing nodes can create a cycle among the groups. Such groups are split into single nodes until an order
  // exists.
  std::vector<Operation> in_order() {
    for (;;) {
      std::vector<int64_t> waiting(nodes_.size());
      const std::vector<size_t> order = sort(waiting);
      size_t stuck = 0;
      while (stuck < nodes_.size() && !(waiting[stuck] > 0 && leading_[stuck].is_group())) ++stuck;
      if (stuck == nodes_.size()) return flatten(order);
      for (const Node* node : Nodes(leading_[stuck].nodes)) place(alone(node, context_));
    }
  }

 private:
  void try_pattern(const Rule& pattern, const Node* node) {
    if (!context_.is_unclaimed(node)) return;
    if (OrDecline<Lowering> lowering = try_rule(pattern, *node, context_)) {
      try_claim(node, *lowering);
    } else {
      note_if_error(*node, lowering.why(), notes_);
    }
  }

  void lower(const Node* node) {
    if (context_.known_when_binding(node->output())) return place(alone(node, context_));
    Candidates candidates;
    for (const Rule& rule : all_rules()) {
      OrDecline<Lowering> lowering = try_rule(rule, *node, context_);
      if (!lowering || lowering->folded.empty()) {
        add_candidate(candidates, std::move(lowering), node, context_);
      } else if (try_claim(node, *lowering)) {
        for (const Decline& why : candidates.declines) note_if_error(*node, why, notes_);
        return;
      }
    }
    place(operation_of({node}, [candidates = std::move(candidates)] { return candidates; }));
  }

  bool try_claim(const Node* anchor, Lowering& lowering) {
    Nodes group = lowering.folded;
    group.push_back(anchor);
    if (!std::ranges::all_of(group, [&](const Node* node) { return context_.is_unclaimed(node); }))
      return false;
    put_in_order(group);
    if (lowering.results.empty()) lowering.results = {group.back()->output()};
    add_shape_arithmetic(group, lowering);
    if (complete(lowering, group, context_).has_value()) return false;
    place(operation_of(group, [lowering] { return Candidates{{lowering}}; }));
    return true;
  }

  void put_in_order(Nodes& group) const {
    std::ranges::sort(group, {}, [&](const Node* node) { return positions_.at(node); });
    group.erase(std::unique(group.begin(), group.end()), group.end());
  }

  // The shapes of a group's inner values are known only while it is bound, so the Shape and Size nodes that
  // read them join it. So do shape computations that precede its last node, since the group may need their
  // results.
  void add_shape_arithmetic(Nodes& group, const Lowering& lowering) const {
    const size_t end = positions_.at(group.back());
    for (size_t next = 0; next < group.size(); ++next) {
      for (const Value* output : group[next]->outputs()) {
        if (!output) continue;
        for (const Use& use : output->uses()) {
          if (!context_.is_unclaimed(use.node) || !context_.known_when_binding(use.node->output())) continue;
          const bool is_inner = reads_only_the_shape(*use.node) && !contains(lowering.results, output) &&
                                !context_.known_when_binding(output);
          if ((is_inner || positions_.at(use.node) < end) && !contains(group, use.node))
            group.push_back(use.node);
        }
      }
    }
    put_in_order(group);
  }

  void place(Operation operation) {
    const size_t first = positions_.at(operation.nodes.front());
    for (const Node* node : operation.nodes) {
      context_.claim(node);
      owner_[positions_.at(node)] = first;
    }
    leading_[first] = std::move(operation);
  }

  // A topological sort that keeps the graph's order where it can. For operations that a cycle blocks,
  // `waiting` keeps the number of missing inputs.
  std::vector<size_t> sort(std::vector<int64_t>& waiting) const {
    std::vector<std::vector<size_t>> users(nodes_.size());
    for (size_t position = 0; position < nodes_.size(); ++position) {
      for (const Value* input : dependencies_of(*nodes_[position])) {
        const auto producer = positions_.find(input->producer());
        if (producer == positions_.end() || owner_[producer->second] == owner_[position]) continue;
        users[owner_[producer->second]].push_back(owner_[position]);
        ++waiting[owner_[position]];
      }
    }
    std::set<size_t> ready;
    for (const size_t owner : owner_) {
      if (waiting[owner] == 0) ready.insert(owner);
    }
    std::vector<size_t> order;
    while (!ready.empty()) {
      order.push_back(ready.extract(ready.begin()).value());
      for (const size_t user : users[order.back()]) {
        if (--waiting[user] == 0) ready.insert(user);
      }
    }
    return order;
  }

  std::vector<Operation> flatten(const std::vector<size_t>& order) const {
    std::vector<Operation> operations;
    for (const size_t position : order) {
      operations.push_back(leading_[position]);
      if (!leading_[position].is_group()) continue;
      for (const Node* node : leading_[position].nodes) operations.push_back(alone(node, context_));
    }
    return operations;
  }

  const Nodes& nodes_;
  Notes& notes_;
  Context context_;
  std::unordered_map<const Node*, size_t> positions_;
  std::vector<size_t> owner_;       // for each node, the position of its operation's first node
  std::vector<Operation> leading_;  // the operation that starts with each node
};

}  // namespace

std::vector<Operation> choose_operations(const std::vector<const Node*>& nodes, const Constants& constants,
                                         Notes& notes) {
  return Grouping(nodes, constants, notes).in_order();
}

}  // namespace nnferry::engine
