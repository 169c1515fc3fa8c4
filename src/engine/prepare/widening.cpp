#include <algorithm>
#include <unordered_map>

#include "engine/compile/constants.h"
#include "engine/prepare/prepare.h"
#include "ops/core/apply.h"
#include "ops/core/registry.h"
#include "rewrite/builder.h"

namespace nnferry::engine {
namespace {

// The results of these depend on the rounding to float16, or on its bits.
constexpr std::string_view kKeepingTheType[] = {"BitCast", "Cast", "CastLike", "DequantizeLinear",
                                                "QuantizeLinear"};

bool is_narrow(const Value* value) { return value && is_half_width(value->fact.dtype); }

Fact widened(const Fact& fact) { return Fact::tensor(DType::kFloat, fact.shape); }

// Whether the node means the same with float in the place of float16.
bool takes_float(const Node& node, Notes& notes) {
  std::vector<Fact> facts;
  std::vector<const Fact*> inputs;
  facts.reserve(node.inputs().size());
  for (const Value* input : node.inputs()) {
    if (input && input->fact.kind != Kind::kTensor) return false;
    inputs.push_back(is_narrow(input) ? &facts.emplace_back(widened(input->fact))
                     : input          ? &input->fact
                                      : nullptr);
  }
  try {
    const std::vector<Fact> outputs = infer_node(node, inputs);
    return std::ranges::equal(node.outputs(), outputs, [](const Value* output, const Fact& fact) {
      return !output || (fact.kind == Kind::kTensor && fact.dtype != DType::kUnknown &&
                         fact.dtype == (is_narrow(output) ? DType::kFloat : output->fact.dtype));
    });
  } catch (const Error& error) {
    notes.push_back(fmt::format("a node stays in float16, since float would fail: {}", error.what()));
    return false;
  }
}

class Widening {
 public:
  Widening(const Model& model, Graph& graph, Notes& notes) : model_(model), graph_(graph), notes_(notes) {}

  void run() {
    std::vector<Node*> nodes;
    for (Node& node : graph_.nodes()) nodes.push_back(&node);
    for (size_t position = 0; position < nodes.size(); ++position) {
      Node& node = *nodes[position];
      for (Graph* body : node.subgraphs()) widen_float16(model_, *body, notes_);
      if (should_widen(node)) widen(node, position + 1 < nodes.size() ? nodes[position + 1] : nullptr);
    }
    for (const auto& [narrow, wide] : unrounded_) {
      if (!narrow->is_used()) graph_.erase(*narrow->producer());
    }
  }

 private:
  bool should_widen(const Node& node) const {
    const Operator* op = find_operator(node.schema);
    if (!op || op->traits.random || op->traits.control_flow) return false;
    if (std::ranges::count(kKeepingTheType, node.op_type) > 0) return false;
    // A bound that is not stated is the limit of the type.
    if (node.is("Clip") && !(node.input(1) && node.input(2))) return false;
    // An operator that only moves elements is widened only after a widened node, so a table of embeddings
    // stays in float16.
    const bool computes = op->traits.moved_inputs == 0 && !node.is("Shape") && !node.is("Size");
    const auto gains = [&](Value* input) { return computes ? is_narrow(input) : unrounded_.contains(input); };
    return std::ranges::any_of(node.inputs(), gains) && takes_float(node, notes_);
  }

  void widen(Node& node, Node* next) {
    for (size_t position = 0; position < node.inputs().size(); ++position) {
      if (is_narrow(node.input(position))) node.set_input(position, wide_form(node.input(position), node));
    }
    for (Value* output : node.outputs()) {
      if (!is_narrow(output)) continue;
      const DType type = output->fact.dtype;
      output->fact = widened(output->fact);
      Value* narrow = cast(output, type, next);
      output->replace_uses_with(narrow);
      narrow->producer()->set_input(0, output);
      unrounded_[narrow] = output;
    }
  }

  Value* wide_form(Value* narrow, Node& user) {
    if (const auto entry = unrounded_.find(narrow); entry != unrounded_.end()) return entry->second;
    Value*& wide = casts_[narrow];
    if (!wide) wide = cast(narrow, DType::kFloat, &user);
    return wide;
  }

  Value* cast(Value* value, DType to, Node* before) {
    Builder builder(model_, graph_, newest_opset(), before);
    builder.set_scope(value->name());
    return builder.op("Cast", {value}, {{"to", static_cast<int64_t>(to)}});
  }

  const Model& model_;
  Graph& graph_;
  Notes& notes_;
  std::unordered_map<Value*, Value*> unrounded_;  // what each new Cast to float16 reads
  std::unordered_map<Value*, Value*> casts_;      // the float form of other float16 values
};

}  // namespace

void widen_float16(const Model& model, Graph& graph, Notes& notes) { Widening(model, graph, notes).run(); }

}  // namespace nnferry::engine
