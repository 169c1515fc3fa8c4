// Gradient re-runs the part of its graph that leads from `xs` and `zs` to `y`, using its own inputs as their
// values, and then backpropagates.
#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "base/text.h"
#include "ir/traversal.h"
#include "ops/core/apply.h"
#include "ops/core/operator.h"
#include "ops/core/registry.h"
#include "ops/training/derivatives.h"

namespace nnferry {
namespace {

const Value* value_named(const Graph& graph, const std::string& name) {
  Values values = graph.initializers();
  for (const Port& port : graph.inputs()) values.push_back(port.value);
  for (const Node& node : graph.nodes())
    values.insert(values.end(), node.outputs().begin(), node.outputs().end());
  for (const Value* value : values) {
    if (value != nullptr && value->name() == name) return value;
  }
  fail("its graph has no value {}", quote(name));
}

class Tape {
 public:
  void set_source(const Value* value, Datum datum, bool is_variable) {
    require(given_.insert(value).second, "{} is named twice", quote(value->name()));
    data_[value] = std::move(datum);
    if (is_variable) varying_.insert(value);
  }

  void forward(const Value* target) {
    nodes_ = nodes_needed_for(target);
    for (const Node* node : nodes_) {
      const std::vector<Datum> results = evaluate_node(*node, inputs_of(*node));
      const bool varies = std::ranges::any_of(node->inputs(), [&](Value* v) { return varying_.contains(v); });
      for (size_t position = 0; position < results.size(); ++position) {
        const Value* output = node->output(position);
        if (output == nullptr || given_.contains(output)) continue;
        data_[output] = results[position];
        if (varies && is_float(results[position].dtype())) varying_.insert(output);
      }
    }
  }

  void backward(const Value* target) {
    const Tensor y = datum_of(target).tensor();
    if (y.size() != 1) unsupported("'y' is {}; reduce it to a single element", y.type_text());
    gradients_[target] = Tensor::of<double>(y.shape(), {1});
    for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
      try {
        backward_through(**node);
      } catch (const Error& error) {
        throw error.at((*node)->place());
      }
    }
  }

  Tensor gradient_at(const Value* value) const {
    const auto entry = gradients_.find(value);
    if (entry != gradients_.end()) return entry->second;
    return Tensor::zeros(DType::kDouble, datum_of(value).tensor().shape());
  }

 private:
  std::vector<const Node*> nodes_needed_for(const Value* target) const {
    std::unordered_set<const Value*> needed = {target};
    const auto is_missing = [&](const Value* v) { return v && needed.contains(v) && !given_.contains(v); };
    const std::vector<Node*> order = sorted_nodes(target->graph());
    std::vector<const Node*> nodes;
    for (auto each = order.rbegin(); each != order.rend(); ++each) {
      const Node& node = **each;
      if (std::ranges::none_of(node.outputs(), is_missing)) continue;
      require_runnable(node);
      const Traits& traits = find_operator(node.schema)->traits;
      if (traits.random || traits.control_flow || node.op_type == "Gradient") {
        unsupported("nnferry cannot differentiate across {}", node.label());
      }
      needed.insert(node.inputs().begin(), node.inputs().end());
      nodes.push_back(&node);
    }
    std::ranges::reverse(nodes);
    return nodes;
  }

  Datum datum_of(const Value* value) const {
    if (const auto entry = data_.find(value); entry != data_.end()) return entry->second;
    require(value->has_initializer() && !value->is_input(), "'y' depends on {}; name that in 'xs' or 'zs'",
            quote(value->name()));
    return value->initial_tensor();
  }

  std::vector<Datum> inputs_of(const Node& node) const {
    std::vector<Datum> inputs;
    for (const Value* input : node.inputs()) inputs.push_back(input != nullptr ? datum_of(input) : Datum());
    return inputs;
  }

  void backward_through(const Node& node) {
    const std::vector<Datum> inputs = inputs_of(node);
    for (const Value* output : node.outputs()) {
      if (!gradients_.contains(output) || given_.contains(output)) continue;
      for (size_t position = 0; position < inputs.size(); ++position) {
        if (!varying_.contains(node.input(position))) continue;
        const Tensor part =
            input_gradient(node, inputs, datum_of(output).tensor(), gradients_.at(output), position);
        add_gradient(node.input(position), part);
      }
    }
  }

  void add_gradient(const Value* value, const Tensor& part) {
    std::vector<double> sum = gradient_at(value).as<double>().copy();
    const Elements<double> terms = part.as<double>();
    for (size_t i = 0; i < sum.size(); ++i) sum[i] += terms[i];
    gradients_[value] = Tensor::of(part.shape(), std::move(sum));
  }

  std::vector<const Node*> nodes_;
  std::unordered_set<const Value*> given_;
  std::unordered_set<const Value*> varying_;
  std::unordered_map<const Value*, Datum> data_;
  std::unordered_map<const Value*, Tensor> gradients_;
};

struct Gradient {
  std::vector<const Value*> sources;  // 'xs', then 'zs'
  size_t variable_count;
  const Value* target;

  static Gradient read(const Operands& op) {
    const Graph& graph = op.node().graph();
    std::vector<const Value*> sources;
    for (const std::string& name : op.texts("xs")) sources.push_back(value_named(graph, name));
    const size_t variable_count = sources.size();
    for (const std::string& name : op.texts("zs")) sources.push_back(value_named(graph, name));
    require(sources.size() == op.input_count() && op.output_count() <= variable_count,
            "it needs an input for each name in 'xs' and 'zs', and at most an output for each in 'xs'");
    return {sources, variable_count, value_named(graph, op.text("y"))};
  }

  static void infer(Infer& c) {
    for (size_t i = 0; i < c.output_count(); ++i) {
      if (!c.wants(i)) continue;
      require(is_float(c.dtype(i)) || c.dtype(i) == DType::kUnknown, "there is no gradient by {}",
              c.input(i).text());
      c.set(i, Fact::tensor(c.dtype(i), c.input(i).shape));
    }
  }

  void eval(Eval& c) const {
    Tape tape;
    for (size_t i = 0; i < sources.size(); ++i) {
      tape.set_source(sources[i], c.datum(i), i < variable_count && is_float(c.datum(i).dtype()));
    }
    tape.forward(target);
    tape.backward(target);
    for (size_t i = 0; i < c.output_count(); ++i) c.set(i, tape.gradient_at(sources[i]));
  }
};

constexpr Operator kGradientOperators[] = {
    define<Gradient::read>("Gradient", {.domain = "ai.onnx.preview.training"})};

}  // namespace

Operators gradient_operators() { return kGradientOperators; }

}  // namespace nnferry
