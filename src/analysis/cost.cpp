#include "analysis/cost.h"

#include "analysis/inference.h"
#include "ir/function_index.h"
#include "ir/model_limits.h"
#include "ir/traversal.h"
#include "ops/core/node_operands.h"
#include "ops/traits/query.h"
#include "symbolic/same_name_symbols.h"

namespace nnferry {
namespace {

constexpr int64_t kMaxCountedCalls = 1 << 14;
constexpr int64_t kMaxNodesInCalls = 1 << 19;

void count_weights(const Tensor& tensor, Cost& cost) {
  cost.parameters += tensor.size();
  cost.parameter_bytes += raw_size(tensor.dtype(), tensor.size());
}

void count_initializers(const Graph& graph, Cost& cost) {
  for (const Value* value : graph.initializers()) {
    count_weights(value->initializer ? value->initializer->tensor : value->sparse_initializer->values.tensor,
                  cost);
  }
}

Dim steps_of_scan(const Node& scan) {
  const Attribute* axes = scan.attribute("scan_input_axes");
  const Value* last = scan.inputs().empty() ? nullptr : scan.inputs().back();
  if (scan.schema->version < 9 || last == nullptr || !last->fact.shape) return Dim::unknown();
  const Shape& shape = *last->fact.shape;
  const int64_t axis = axes != nullptr && !axes->ints.empty() ? axes->ints.back() : 0;
  if (axis < -std::ssize(shape) || axis >= std::ssize(shape)) return Dim::unknown();
  return shape[normalize_axis(axis, std::ssize(shape))];
}

bool is_always_true(const Value& value) { return value.fact.elements() == std::vector<Dim>{1}; }

// Known where nothing but the trip count can end the loop.
Dim trips_of_loop(const Node& loop, const Graph& body) {
  if (loop.input(0) == nullptr || body.inputs().size() < 2 || body.outputs().empty()) return Dim::unknown();
  const std::optional<std::vector<Dim>> limit = loop.input(0)->fact.elements();
  const Value* go_on = body.output(0);
  const Node* producer = go_on->producer();
  if (producer != nullptr && producer->is("Identity") && producer->input(0) != nullptr)
    go_on = producer->input(0);
  const bool never_breaks = loop.input(1) == nullptr || (is_always_true(*loop.input(1)) &&
                                                         (go_on == body.input(1) || is_always_true(*go_on)));
  return limit && limit->size() == 1 && never_breaks ? max(limit->front(), 0) : Dim::unknown();
}

// How often one run of its owner runs the subgraph.
Dim runs_of(const Graph& subgraph, const Node& owner) {
  if (is_never_entered(subgraph)) return 0;
  if (owner.is("Scan")) return steps_of_scan(owner);
  if (owner.is("Loop")) return trips_of_loop(owner, subgraph);
  const bool is_taken = owner.is("If") && owner.input(0) != nullptr && owner.input(0)->fact.constant;
  return is_taken ? 1 : Dim::unknown();
}

bool can_follow_calls(const Model& model) {
  return !exceeded_limit(model) && inlined_node_count(model) - model.graph->node_count() <= kMaxNodesInCalls;
}

class ProductCounter {
 public:
  ProductCounter(const Model& model, Cost& cost)
      : model_(model),
        functions_(model),
        cost_(cost),
        calls_left_(can_follow_calls(model) ? kMaxCountedCalls : 0) {}

  void count_graph(const Graph& graph, const Dim& runs) {
    if (runs == 0) return;
    for (const Node& node : graph.nodes()) {
      try {
        count_node(node, runs);
      } catch (const NotKnown&) {
        leave_out(node, "a size is not known");
      } catch (const Error&) {
        leave_out(node, "it is not valid");
      }
    }
  }

 private:
  void leave_out(const Node& node, std::string reason) {
    cost_.uncounted_nodes.push_back({node.label(), std::move(reason)});
  }

  void count_node(const Node& node, const Dim& runs) {
    if (node.schema == nullptr) return count_call(node, runs);
    for (const Graph* subgraph : node.subgraphs()) count_graph(*subgraph, runs * runs_of(*subgraph, node));
    const CostRule rule = traits_of(node).multiply_adds;
    const Dim count = rule != nullptr ? rule(NodeOperands(node)) : 0;
    if (count == 0) return;
    if (assuming_names_equal(runs).has_unknown())
      return leave_out(node, "only a run can tell how often it is reached");
    const Dim total = cost_.multiply_adds + assuming_names_equal(runs * count);
    if (total.has_unknown()) throw NotKnown{};
    cost_.multiply_adds = total;
  }

  void count_call(const Node& call, const Dim& runs) {
    const Function* function = functions_.find(call);
    if (function == nullptr) return leave_out(call, "the operator is unknown");
    if (--calls_left_ < 0) return leave_out(call, "there are too many calls");
    count_graph(*inferred_body(model_, *function, call), runs);
  }

  const Model& model_;
  FunctionIndex functions_;
  Cost& cost_;
  int64_t calls_left_;
};

}  // namespace

Cost cost_of(const Model& model) {
  Cost cost;
  count_initializers(*model.graph, cost);
  for_each_node(model, [&](const Node& node) {
    ++cost.operator_counts[canonical_domain(node.domain).empty() ? node.op_type
                                                                 : node.domain + "." + node.op_type];
    for (const Graph* subgraph : node.subgraphs()) count_initializers(*subgraph, cost);
    if (const Attribute* value = node.is("Constant") ? node.attribute("value") : nullptr) {
      for (const StoredTensor& stored : value->tensors) count_weights(stored.tensor, cost);
    }
  });
  ProductCounter(model, cost).count_graph(*model.graph, 1);
  return cost;
}

}  // namespace nnferry
