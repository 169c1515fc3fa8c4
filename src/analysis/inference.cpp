#include "analysis/inference.h"

#include "ir/clone.h"
#include "ir/traversal.h"
#include "ops/apply.h"
#include "ops/registry.h"

namespace nnferry {
namespace {

// A larger sparse tensor is left as it is stored.
constexpr int64_t kMaxDensified = 1 << 20;

Fact fact_of_initializer(const Value& value) {
  if (value.initializer) return Fact::of(value.initializer->tensor);
  const SparseTensor& sparse = *value.sparse_initializer;
  if (element_count(sparse.shape) <= kMaxDensified) return Fact::of(to_dense(sparse));
  return Fact::tensor(sparse.values.tensor.dtype(), shape_of(sparse.shape));
}

Fact declared_fact(const Value& value) {
  if (value.is_output()) {
    for (const Port& port : value.graph().outputs()) {
      if (port.value == &value) return Fact::declared(port.declared.type);
    }
  }
  return value.declared ? Fact::declared(value.declared->type) : Fact{};
}

std::vector<Fact> output_facts(const Graph& graph) {
  std::vector<Fact> facts;
  for (const Port& port : graph.outputs()) facts.push_back(port.value->fact);
  return facts;
}

class Inference final : public SubgraphInference {
 public:
  explicit Inference(const Model& model) : model_(model) {}

  std::vector<Problem> infer_main_graph() {
    const Graph& graph = *model_.graph;
    set_initializer_facts(graph);
    for (const Port& port : graph.inputs()) {
      Value& input = *port.value;
      if (input.has_initializer() && !model_.inputs_override_initializers()) continue;
      input.fact = Fact::declared(port.declared.type);
    }
    return infer_nodes(graph);
  }

  std::optional<std::vector<Fact>> infer(const Graph& graph, const std::vector<Fact>& inputs) override {
    if (!infer_body(graph, inputs).empty()) return std::nullopt;
    return output_facts(graph);
  }

  void infer_one(Node& node) {
    std::vector<const Fact*> inputs;
    for (const Value* input : node.inputs()) inputs.push_back(input != nullptr ? &input->fact : nullptr);

    std::vector<Fact> outputs(node.outputs().size());
    const Function* function = node.schema == nullptr ? model_.find_function(node) : nullptr;
    if (function != nullptr) outputs = infer_call(*function, node);
    if (node.schema != nullptr) outputs = infer_node(node, inputs, this);

    const bool understood = function != nullptr || find_operator(node.schema) != nullptr;
    for (size_t position = 0; position < node.outputs().size(); ++position) {
      Value* output = node.output(position);
      if (output == nullptr) continue;
      output->fact = std::move(outputs[position]);
      if (understood) continue;
      if (Fact declared = declared_fact(*output); declared.kind != Kind::kUnknown)
        output->fact = std::move(declared);
    }
  }

 private:
  static void set_initializer_facts(const Graph& graph) {
    for (Value* value : graph.initializers()) value->fact = fact_of_initializer(*value);
  }

  std::vector<Problem> infer_body(const Graph& graph, const std::vector<Fact>& inputs) {
    const size_t least = graph.required_inputs().size();
    require(inputs.size() >= least && inputs.size() <= graph.inputs().size(),
            "its subgraph takes {} inputs, but is given {}", least, inputs.size());
    set_initializer_facts(graph);
    for (size_t position = 0; position < inputs.size(); ++position)
      graph.input(position)->fact = inputs[position];
    return infer_nodes(graph);
  }

  std::vector<Problem> infer_nodes(const Graph& graph) {
    std::vector<Problem> problems;
    for (Node* node : sorted_nodes(graph)) {
      try {
        infer_one(*node);
      } catch (const Error& error) {
        const Error placed = error.at(node->label());
        problems.insert(problems.end(), placed.problems().begin(), placed.problems().end());
        for (Value* output : node->outputs()) {
          if (output != nullptr) output->fact = {};
        }
        // The call has failed. A function that calls itself twice would double the work at each level.
        if (call_depth_ > 0) break;
      }
    }
    return problems;
  }

  std::vector<Fact> infer_call(const Function& function, const Node& call) {
    require(call_depth_ < kMaxCallDepth, "functions call each other more than {} deep", kMaxCallDepth);
    const std::unique_ptr<Graph> body = instantiate(function, call);
    std::vector<Fact> inputs;
    for (const Value* input : call.inputs()) {
      if (input != nullptr) inputs.push_back(input->fact);
    }
    Inference inside(model_);
    inside.call_depth_ = call_depth_ + 1;
    std::vector<Problem> problems = inside.infer_body(*body, inputs);
    if (!problems.empty()) throw Error(ErrorKind::kBadInput, std::move(problems));
    return output_facts(*body);
  }

  const Model& model_;
  int call_depth_ = 0;
};

}  // namespace

std::vector<Problem> infer_facts(Model& model) { return Inference(model).infer_main_graph(); }

void infer_facts(const Model& model, Node& node) { Inference(model).infer_one(node); }

}  // namespace nnferry
