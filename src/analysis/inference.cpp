#include "analysis/inference.h"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "analysis/float_sizes.h"
#include "analysis/input_sizes.h"
#include "ir/clone.h"
#include "ir/function_index.h"
#include "ir/model_limits.h"
#include "ir/traversal.h"
#include "ops/control/merge_facts.h"
#include "ops/core/apply.h"
#include "ops/core/registry.h"
#include "symbolic/same_name_symbols.h"

namespace nnferry {
namespace {

// Past these counts of elements, a sparse tensor is left as it is stored.
constexpr int64_t kMaxDensified = 1 << 20;
constexpr int64_t kMaxDensifiedInAll = 1 << 22;
// Functions that each call the next twice have exponentially many nodes. Calls past this stay unknown.
constexpr int64_t kMaxExpandedNodes = 1 << 19;
// Passes over the main graph. Real models need two or three. Stopping early only misses that some sizes are
// equal.
constexpr int kMaxPasses = 4;

std::vector<Fact> output_facts(const Graph& graph) {
  std::vector<Fact> facts;
  for (const Port& port : graph.outputs()) facts.push_back(port.value->fact);
  return facts;
}

// A name declared behind an unknown operator need not mean the same size as elsewhere, so it gets a new
// symbol.
Fact with_own_sizes(Fact declared) {
  if (!declared.shape) return declared;
  for (Dim& size : *declared.shape) {
    if (const std::optional<std::string> name = size.symbol_name()) size = fresh_symbol_instance(*name);
  }
  return declared;
}

void append(std::vector<Problem>& to, const std::vector<Problem>& more) {
  to.insert(to.end(), more.begin(), more.end());
}

constexpr const char* kCalledBy = ", called by ";

std::string node_of(const Problem& problem) {
  return problem.where.text.substr(0, problem.where.text.find(kCalledBy));
}

struct Faults {
  std::vector<Problem> certain;    // they occur in every run of the graph
  std::vector<Problem> avoidable;  // they lie in its subgraphs

  std::vector<Problem> all() const {
    std::vector<Problem> both = certain;
    append(both, avoidable);
    return both;
  }
};

// With types alone, operators see no shapes or contents, so what fails then fails for all inputs.
enum class Detail { kTypes, kEverything };

class Inference final : public SubgraphInference {
 public:
  explicit Inference(const Model& model, Detail detail = Detail::kEverything)
      : model_(model), detail_(detail), functions_(std::make_shared<FunctionIndex>(model)) {}

  // When two input sizes turn out to be equal, the graph is inferred again with one symbol for both.
  Faults infer_main_graph() {
    const Graph& graph = *model_.graph;
    InputSizes sizes(graph);
    set_input_facts(sizes);
    if (std::optional<Problem> exceeded = exceeded_limit(model_)) return {{std::move(*exceeded)}};
    Faults faults = infer_nodes(graph, &sizes);
    for (int pass = 1; pass < kMaxPasses && sizes.take_changed(); ++pass) {
      densified_ = 0;
      expanded_nodes_ = 0;
      set_input_facts(sizes);
      faults = infer_nodes(graph, &sizes);
    }
    return faults;
  }

  // For a graph whose caller is not known.
  Faults infer_alone(const Graph& graph) {
    std::vector<Fact> inputs;
    for (const Port& port : graph.inputs()) inputs.push_back(type_only(Fact::declared(port.declared.type)));
    return infer_body(graph, inputs);
  }

  Faults infer_instance(const Graph& body, const Node& call) {
    std::vector<Fact> inputs;
    for (const Value* input : call.inputs()) {
      if (input != nullptr) inputs.push_back(input->fact);
    }
    return infer_body(body, inputs);
  }

  std::optional<std::vector<Fact>> infer(const Graph& graph, const std::vector<Fact>& inputs) override {
    const Faults faults = infer_body(graph, inputs);
    visited_subgraphs_[&graph] = faults.all();
    if (!faults.certain.empty()) return std::nullopt;
    return output_facts(graph);
  }

  void infer_one(Node& node, Faults& faults) {
    if (const Function* function = functions_->callee_of(node)) {
      return set_outputs(node, infer_call(*function, node, faults));
    }
    std::vector<Fact> outputs(node.outputs().size());
    if (node.schema != nullptr) outputs = infer_operator(node);
    if (find_operator(node.schema) == nullptr) take_declarations(node, outputs);
    set_outputs(node, std::move(outputs));
    if (node.is("Cast") && detail_ == Detail::kEverything) track_sizes_through_floats(node);
  }

 private:
  Fact fact_of_initializer(const Value& value) {
    if (value.initializer) return Fact::of(value.initializer->tensor);
    const SparseTensor& sparse = *value.sparse_initializer;
    const int64_t count = element_count(sparse.shape);
    if (count > std::min(kMaxDensified, kMaxDensifiedInAll - densified_))
      return Fact::tensor(sparse.values.tensor.dtype(), shape_of(sparse.shape));
    densified_ += count;
    return Fact::of(to_dense(sparse));
  }

  // A run uses an input's default even if it does not fit the declaration.
  static Fact with_default(const Fact& declared, const Fact& default_value) {
    if (!contradicts(declared, default_value)) return declared;
    return declared.dtype == default_value.dtype ? merge(declared, default_value) : Fact{};
  }

  void set_initializer_facts(const Graph& graph) {
    for (Value* value : graph.initializers()) value->fact = fact_of_initializer(*value);
  }

  void set_input_facts(const InputSizes& sizes) {
    const Graph& graph = *model_.graph;
    set_initializer_facts(graph);
    for (size_t position = 0; position < graph.inputs().size(); ++position) {
      Value& input = *graph.input(position);
      if (input.has_initializer() && !model_.inputs_override_initializers()) continue;
      const Fact& declared = sizes.fact(position);
      input.fact = input.has_initializer() ? with_default(declared, input.fact) : declared;
    }
  }

  static void set_outputs(const Node& node, std::vector<Fact> facts) {
    facts.resize(node.outputs().size());
    for (size_t position = 0; position < facts.size(); ++position) {
      if (Value* output = node.output(position)) output->fact = std::move(facts[position]);
    }
  }

  Fact declared_fact(const Value& value) {
    if (value.is_output() && !output_types_.contains(&value)) {
      for (const Port& port : value.graph().outputs()) output_types_.emplace(port.value, &port.declared.type);
    }
    if (output_types_.contains(&value)) return Fact::declared(*output_types_.at(&value));
    return value.declared ? Fact::declared(value.declared->type) : Fact{};
  }

  void take_declarations(const Node& node, std::vector<Fact>& outputs) {
    for (size_t position = 0; position < outputs.size(); ++position) {
      Fact declared = node.output(position) != nullptr ? declared_fact(*node.output(position)) : Fact{};
      if (declared.kind != Kind::kUnknown) outputs[position] = with_own_sizes(std::move(declared));
    }
  }

  std::vector<Fact> infer_operator(const Node& node) {
    std::vector<Fact> types(detail_ == Detail::kTypes ? node.inputs().size() : 0);
    std::vector<const Fact*> inputs;
    for (const Value* input : node.inputs()) {
      const Fact* fact = input != nullptr ? &input->fact : nullptr;
      if (fact != nullptr && !types.empty()) fact = &(types[inputs.size()] = type_only(*fact));
      inputs.push_back(fact);
    }
    try {
      return infer_node(node, inputs, this);
    } catch (const Error& error) {
      if (error.kind() != ErrorKind::kUnsupported) throw;
      // A limit of nnferry is no fault of the model. The signature still gives the output types.
      return Infer(node, inputs, nullptr).outputs();
    }
  }

  Faults infer_body(const Graph& graph, const std::vector<Fact>& inputs) {
    const size_t least = graph.required_inputs().size();
    require(inputs.size() >= least && inputs.size() <= graph.inputs().size(),
            "its subgraph takes {} inputs, but is given {}", least, inputs.size());
    set_initializer_facts(graph);
    for (size_t position = 0; position < inputs.size(); ++position)
      graph.input(position)->fact = inputs[position];
    return infer_nodes(graph);
  }

  Faults infer_nodes(const Graph& graph, InputSizes* sizes = nullptr) {
    Faults faults;
    for (Node* node : sorted_nodes(graph)) {
      try {
        EqualityLog demanded;
        infer_one(*node, faults);
        if (sizes != nullptr && sizes->learns_from(*node)) sizes->learn(demanded);
        append(faults.avoidable, finish_subgraphs(*node));
      } catch (const Error& error) {
        append(faults.certain, error.at(node->place()).problems());
        append(faults.certain, finish_subgraphs(*node));  // they may say why
        set_outputs(*node, {});
        // A function that calls a faulty one twice would double the faults at each level.
        if (call_depth_ > 0 && node->schema == nullptr) break;
      }
    }
    return faults;
  }

  // Infers the node's subgraphs that its operator skipped, and returns the faults of all its subgraphs.
  std::vector<Problem> finish_subgraphs(const Node& node) {
    std::vector<Problem> problems;
    for (const Graph* subgraph : node.subgraphs()) {
      const auto visited = visited_subgraphs_.extract(subgraph);
      try {
        const std::vector<Problem> inside = visited ? visited.mapped() : infer_alone(*subgraph).all();
        if (detail_ == Detail::kTypes || !is_never_entered(*subgraph)) append(problems, inside);
      } catch (const Error& error) {
        append(problems, error.at(node.place()).problems());
      }
    }
    return problems;
  }

  std::vector<Fact> infer_call(const Function& function, const Node& call, Faults& faults) {
    require(call_depth_ < kMaxCallDepth, "functions call each other deeper than the limit of {}",
            kMaxCallDepth);
    if (expanded_nodes_ > kMaxExpandedNodes) return {};
    const std::unique_ptr<Graph> body = instantiate(function, call);
    for_each_node(*body, [&](const Node&) { ++expanded_nodes_; });
    Inference inside(model_, detail_);
    inside.call_depth_ = call_depth_ + 1;
    inside.expanded_nodes_ = expanded_nodes_;
    inside.functions_ = functions_;
    Faults found = inside.infer_instance(*body, call);
    expanded_nodes_ = inside.expanded_nodes_;
    if (call_depth_ == 0) {
      for (Problem& problem : found.certain) problem.where.text += kCalledBy + call.label();
      for (Problem& problem : found.avoidable) problem.where.text += kCalledBy + call.label();
    }
    append(faults.avoidable, found.avoidable);
    if (!found.certain.empty()) throw Error(ErrorKind::kBadInput, std::move(found.certain));
    return output_facts(*body);
  }

  const Model& model_;
  Detail detail_;
  std::shared_ptr<FunctionIndex> functions_;  // shared with the inference of each call
  int call_depth_ = 0;
  int64_t densified_ = 0;
  std::unordered_map<const Value*, const Type*> output_types_;
  int64_t expanded_nodes_ = 0;
  std::unordered_map<const Graph*, std::vector<Problem>> visited_subgraphs_;  // with the last visit's faults
};

// Nodes in subgraphs that are invalid for any input. Runtimes refuse to load them, even if they never run.
std::vector<Problem> malformed_inside(const Graph& graph) {
  std::vector<Problem> problems;
  const Fact unknown;
  for_each_node(graph, [&](const Node& node) {
    if (&node.graph() == &graph || node.schema == nullptr) return;
    std::vector<const Fact*> inputs;
    for (const Value* input : node.inputs()) inputs.push_back(input != nullptr ? &unknown : nullptr);
    try {
      infer_node(node, inputs);
    } catch (const Error& error) {
      if (error.kind() == ErrorKind::kBadInput) append(problems, error.problems());
    }
  });
  return problems;
}

}  // namespace

std::vector<Problem> infer_facts(Model& model) {
  std::vector<Problem> faults = Inference(model).infer_main_graph().certain;
  return faults.empty() ? malformed_inside(*model.graph) : faults;
}

void update_facts(Model& model) { Inference(model).infer_main_graph(); }

void infer_facts(const Model& model, Node& node) {
  Faults avoidable;
  Inference(model).infer_one(node, avoidable);
}

void infer_function_bodies(const Model& model) {
  Inference inference(model);
  Faults avoidable;
  for (const Function& function : model.functions) {
    for (Node& node : function.body->nodes()) inference.infer_one(node, avoidable);
    if (std::vector<Problem> malformed = malformed_inside(*function.body); !malformed.empty())
      throw Error(ErrorKind::kBadInput, std::move(malformed));
  }
}

std::vector<Problem> find_all_faults(Model& model) {
  if (std::optional<Problem> exceeded = exceeded_limit(model, Functions::kAll)) return {std::move(*exceeded)};
  Inference of_types(model, Detail::kTypes);
  std::vector<Problem> for_any_shapes = of_types.infer_main_graph().all();
  for (const Function& function : model.functions)
    append(for_any_shapes, of_types.infer_alone(*function.body).all());

  // Of two messages for one node, the one that knows the shapes says more.
  std::vector<Problem> problems = Inference(model).infer_main_graph().all();
  std::unordered_set<std::string> places;
  for (const Problem& problem : problems) places.insert(node_of(problem));
  std::erase_if(for_any_shapes, [&](const Problem& problem) { return places.contains(node_of(problem)); });
  append(problems, for_any_shapes);
  return problems;
}

std::unique_ptr<Graph> inferred_body(const Model& model, const Function& function, const Node& call) {
  std::unique_ptr<Graph> body = instantiate(function, call);
  Inference(model).infer_instance(*body, call);
  return body;
}

std::optional<int64_t> single_integer(const Value* value) {
  if (value == nullptr) return std::nullopt;
  const std::optional<std::vector<Dim>> elements = value->fact.elements();
  return elements && elements->size() == 1 ? elements->front().constant() : std::nullopt;
}

bool is_never_entered(const Graph& subgraph) {
  const Node* owner = subgraph.owner();
  if (owner == nullptr) return false;
  const std::optional<int64_t> first = single_integer(owner->input(0));
  if (owner->is("Loop")) return first.value_or(1) <= 0 || single_integer(owner->input(1)) == 0;
  if (!owner->is("If") || !first) return false;
  const Attribute* untaken = owner->attribute(*first != 0 ? "else_branch" : "then_branch");
  return untaken != nullptr && !untaken->graphs.empty() && untaken->graphs.front().get() == &subgraph;
}

}  // namespace nnferry
