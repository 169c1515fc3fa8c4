#include "interp/interpreter.h"

#include <forward_list>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "base/budget.h"
#include "base/codes.h"
#include "base/tensors/feed_index.h"
#include "base/text.h"
#include "interp/feeds.h"
#include "ir/clone.h"
#include "ir/function_index.h"
#include "ir/model_limits.h"
#include "ir/traversal.h"
#include "ops/core/apply.h"

namespace nnferry {
namespace {

using ValueSource = std::function<Datum(const Value*)>;

struct Step {
  const Node* node;
  Values last_uses;  // dropped after the step, so that only live values take memory
};

std::vector<Step> schedule(const Graph& graph) {
  std::vector<Step> steps;
  for (const Node* node : sorted_nodes(graph)) steps.push_back({node});
  std::unordered_set<const Value*> needed_later;
  for (const Port& port : graph.outputs()) needed_later.insert(port.value);
  for (auto step = steps.rbegin(); step != steps.rend(); ++step) {
    Values touched = dependencies_of(*step->node);
    touched.insert(touched.end(), step->node->outputs().begin(), step->node->outputs().end());
    for (Value* value : touched) {
      if (value != nullptr && needed_later.insert(value).second) step->last_uses.push_back(value);
    }
  }
  return steps;
}

Error as_obstacle(const Error& error) {
  std::vector<Problem> problems = error.problems();
  for (Problem& problem : problems) problem.code = Code::kUnknownOperator;
  return {error.kind(), std::move(problems)};
}

void require_defined(const Value& value) {
  if (!value.is_defined()) fail("nothing defines {}", quote(value.name()));
}

}  // namespace

// The order of every graph that may run, and a body for every call of a local function.
struct Interpreter::Program {
  Program(const Model& model, Unrunnable unrunnable) : functions(model) {
    require_within_limits(model);
    add(*model.graph, 0);
    if (unrunnable == Unrunnable::kFailAtOnce && !problems.empty()) throw Error(worst, std::move(problems));
  }

  void add(const Graph& graph, int call_depth) {
    for (const Step& step : steps[&graph] = schedule(graph)) {
      try {
        add(*step.node, call_depth);
      } catch (const Error& error) {
        if (call_depth > 0) throw;
        const Error placed = as_obstacle(error.at(step.node->place()));
        obstacles.emplace(step.node, placed);
        problems.insert(problems.end(), placed.problems().begin(), placed.problems().end());
        worst = std::max(worst, error.kind());
      }
    }
    for (const Port& port : graph.outputs()) require_defined(*port.value);
  }

  void add(const Node& node, int call_depth) {
    for (const Value* input : node.inputs()) {
      if (input != nullptr) require_defined(*input);
    }
    if (const Function* function = functions.callee_of(node)) {
      bodies.push_front(instantiate(*function, node));
      body_of[&node] = bodies.front().get();
      return add(*bodies.front(), call_depth + 1);
    }
    require_runnable(node);
    if (PreparedKernel kernel = prepare_node(node)) prepared[&node] = std::move(kernel);
    for (const Graph* subgraph : node.subgraphs()) add(*subgraph, call_depth);
  }

  FunctionIndex functions;
  std::unordered_map<const Graph*, std::vector<Step>> steps;
  // Newest first, so that they are destroyed in that order: a body may use values of the body that calls it.
  std::forward_list<std::unique_ptr<Graph>> bodies;
  std::unordered_map<const Node*, const Graph*> body_of;
  std::unordered_map<const Node*, PreparedKernel> prepared;
  std::unordered_map<const Node*, Error> obstacles;
  std::vector<Problem> problems;
  ErrorKind worst = ErrorKind::kBadInput;
};

// The values of one run of one graph.
class Interpreter::Frame final : public SubgraphRunner, public SubgraphInference {
 public:
  Frame(const Program& program, const Watchers& watchers, ValueSource outer)
      : program_(program), watchers_(watchers), outer_(std::move(outer)) {}

  void set(const Value* value, Datum datum) { values_[value] = std::move(datum); }

  std::vector<Datum> run_steps(const Graph& graph) {
    spend_work(kWorkOfAStep);  // a loop's body may have no nodes
    for (const Step& step : program_.steps.at(&graph)) {
      std::vector<Datum> results = run_node(*step.node);
      if (watchers_.after_node) watchers_.after_node(*step.node, results);
      for (size_t position = 0; position < results.size(); ++position) {
        if (const Value* output = step.node->output(position)) set(output, std::move(results[position]));
      }
      for (const Value* value : step.last_uses) values_.erase(value);
      facts_.clear();
    }
    std::vector<Datum> outputs;
    for (const Port& port : graph.outputs()) outputs.push_back(get(port.value));
    return outputs;
  }

  std::vector<Datum> run_node(const Node& node, SubgraphRunner* bodies = nullptr) {
    require_no_obstacle(node);
    std::vector<Datum> inputs;
    for (const Value* input : node.inputs()) inputs.push_back(input != nullptr ? get(input) : Datum());
    if (program_.prepared.contains(&node))
      return evaluate_node(node, inputs, this, this, program_.prepared.at(&node));
    if (node.schema != nullptr) return evaluate_node(node, inputs, bodies ? bodies : this, this);

    std::erase_if(inputs, [](const Datum& input) { return input.omitted(); });
    std::vector<Datum> outputs = run(*program_.body_of.at(&node), std::move(inputs));
    outputs.resize(node.outputs().size());
    return outputs;
  }

  std::vector<Datum> run(const Graph& graph, std::vector<Datum> inputs) override {
    require(inputs.size() <= graph.inputs().size(), "its subgraph takes {} inputs, but is given {}",
            graph.inputs().size(), inputs.size());
    if (watchers_.before_body) watchers_.before_body(graph, inputs);
    Frame inner(program_, watchers_, [this](const Value* value) { return get(value); });
    for (size_t position = 0; position < inputs.size(); ++position) {
      inner.set(graph.input(position), std::move(inputs[position]));
    }
    inner.graph_ = &graph;
    return inner.run_steps(graph);
  }

  // Infers the outputs of a body that does not run. The facts stay in the frame, since other threads share
  // the model.
  std::optional<std::vector<Fact>> infer(const Graph& graph, const std::vector<Fact>& inputs) override {
    if (inputs.size() > graph.inputs().size()) return std::nullopt;
    for (const Value* weight : graph.initializers()) facts_[weight] = Fact::of(weight->initial_tensor());
    for (size_t position = 0; position < graph.inputs().size(); ++position) {
      if (position < inputs.size()) facts_[graph.input(position)] = inputs[position];
      if (!facts_.contains(graph.input(position))) return std::nullopt;
    }
    try {
      for (const Step& step : program_.steps.at(&graph)) infer_step(*step.node);
    } catch (const Error&) {
      return std::nullopt;
    }
    std::vector<Fact> outputs;
    for (const Port& port : graph.outputs()) outputs.push_back(fact_of(port.value));
    return outputs;
  }

 private:
  void require_no_obstacle(const Node& node) const {
    if (program_.obstacles.contains(&node))
      throw Error(ErrorKind::kUnsupported, program_.obstacles.at(&node).problems());
  }

  void infer_step(const Node& node) {
    require_no_obstacle(node);
    std::vector<const Fact*> inputs;
    for (const Value* input : node.inputs()) inputs.push_back(input != nullptr ? &fact_of(input) : nullptr);
    std::vector<Fact> outputs = node.schema != nullptr ? infer_node(node, inputs, this) : infer_call(node);
    outputs.resize(node.outputs().size());
    for (size_t position = 0; position < outputs.size(); ++position) {
      facts_[node.output(position)] = std::move(outputs[position]);
    }
  }

  std::vector<Fact> infer_call(const Node& call) {
    std::vector<Fact> arguments;
    for (const Value* input : call.inputs()) {
      if (input != nullptr) arguments.push_back(fact_of(input));
    }
    return infer(*program_.body_of.at(&call), arguments).value_or(std::vector<Fact>{});
  }

  const Fact& fact_of(const Value* value) {
    if (!facts_.contains(value)) facts_.emplace(value, Fact::of(get(value)));
    return facts_.at(value);
  }

  Datum get(const Value* value) const {
    if (const auto entry = values_.find(value); entry != values_.end()) return entry->second;
    if (outer_ && &value->graph() != graph_) return outer_(value);
    if (!value->has_initializer()) fail("{} is given no value", quote(value->name()));
    return value->initial_tensor();
  }

  const Program& program_;
  const Watchers& watchers_;
  ValueSource outer_;
  const Graph* graph_ = nullptr;  // of a subgraph's frame
  std::unordered_map<const Value*, Datum> values_;
  std::unordered_map<const Value*, Fact> facts_;
};

Interpreter::Interpreter(const Model& model, Unrunnable unrunnable)
    : model_(model), program_(std::make_unique<Program>(model, unrunnable)) {}

Interpreter::~Interpreter() = default;

std::vector<Datum> Interpreter::run(const Feeds& feeds, const Observer& observe) const {
  check_feeds(model_, feeds);
  const Watchers watchers = {Editor(observe)};
  Frame frame(*program_, watchers, nullptr);
  const FeedIndex given(feeds);
  for (const Port& port : model_.graph->inputs()) {
    if (const Datum* fed = given.find(port.value->name())) frame.set(port.value, *fed);
  }
  return frame.run_steps(*model_.graph);
}

std::vector<Datum> Interpreter::run_node(const Node& node, const ValueSource& value_of,
                                         const Watchers& watchers, SubgraphRunner* bodies) const {
  return Frame(*program_, watchers, value_of).run_node(node, bodies);
}

const std::vector<Problem>& Interpreter::obstacles() const { return program_->problems; }

std::vector<const Graph*> Interpreter::bodies_of(const Node& node) const {
  if (program_->obstacles.contains(&node)) return {};
  if (program_->body_of.contains(&node)) return {program_->body_of.at(&node)};
  std::multimap<std::string, const Graph*> by_name;
  for (const Attribute& attribute : node.attributes()) {
    for (const auto& graph : attribute.graphs) by_name.emplace(attribute.name, graph.get());
  }
  std::vector<const Graph*> bodies;
  for (const auto& [name, graph] : by_name) bodies.push_back(graph);
  return bodies;
}

}  // namespace nnferry
