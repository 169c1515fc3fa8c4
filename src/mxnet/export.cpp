#include "mxnet/export.h"

#include <algorithm>
#include <map>

#include "analysis/inference.h"
#include "base/budget.h"
#include "base/text.h"
#include "mxnet/from_onnx/onnx_node.h"
#include "ops/core/apply.h"

namespace nnferry::mxnet {
namespace {

using from_onnx::Sym;
using from_onnx::Syms;

const from_onnx::Translation* find_export(std::string_view op_type) {
  using namespace from_onnx;
  for (const Translations family :
       {elementwise_translations(), layer_translations(), movement_translations(), recurrent_translations(),
        reduction_translations(), creation_translations(), window_translations()}) {
    const auto row = std::ranges::find(family, op_type, &Translation::op);
    if (row != family.end()) return &*row;
  }
  return nullptr;
}

bool is_constant(const Value* value) { return value == nullptr || value->fact.constant; }

// Constant folding for the larger results that inference does not compute.
void fold(const Node& node) {
  constexpr int64_t kMaxGrowth = 1 << 20;
  if (node.schema == nullptr || !node.subgraphs().empty() || draws_random_numbers(node) ||
      node.is("Dropout") || !std::ranges::all_of(node.inputs(), is_constant) ||
      std::ranges::all_of(node.outputs(), is_constant))
    return;
  std::vector<Datum> inputs;
  int64_t limit = kMaxGrowth;
  for (const Value* input : node.inputs()) {
    inputs.push_back(input != nullptr ? Datum(*input->fact.constant) : Datum());
    if (input != nullptr) limit += 4 * input->fact.constant->size();
  }
  for (const Value* output : node.outputs()) {
    if (output != nullptr && (!output->fact.sizes() || element_count(*output->fact.sizes()) > limit)) return;
  }
  const WorkBudget budget(kMaxFoldingWork + kPassesOverOperands * static_cast<double>(limit));
  const std::vector<Datum> results = evaluate_node(node, inputs);
  for (size_t position = 0; position < node.outputs().size(); ++position) {
    if (Value* output = node.output(position)) output->fact = Fact::of(results[position].tensor());
  }
}

void require_tensor(const Value& value, bool may_be_empty = false) {
  const Fact& fact = value.fact;
  if (fact.kind != Kind::kTensor && fact.kind != Kind::kUnknown)
    unsupported("{} is a {}, and MXNet has only tensors", quote(value.name()), fact.text());
  if (!fact.shape) unsupported("the rank of {} is not known", quote(value.name()));
  if (!may_be_empty && product(*fact.shape) == 0)
    unsupported("{} is empty, and MXNet has no empty tensors", quote(value.name()));
  from_onnx::compute_type_of(fact.dtype);
}

bool is_plain_text(const std::string& name) { return printable(name) == name; }

class Exporter {
 public:
  explicit Exporter(Model& model) : model_(model), graph_(*model.graph) {}

  Exported run() {
    require(!graph_.outputs().empty(), "the model has no output");
    if (std::vector<Problem> faults = infer_facts(model_); !faults.empty())
      throw Error(ErrorKind::kBadInput, std::move(faults));
    for (const Port& port : graph_.outputs()) builder_.reserve(port.value->name());
    for (Value* input : graph_.required_inputs()) add_input(*input);
    for (Node& node : graph_.nodes()) add_node(node);
    for (const Port& port : graph_.outputs()) add_output(*port.value);
    keep_unused_inputs();

    Exported result = {builder_.symbol(), builder_.arrays(), {state_.notes.begin(), state_.notes.end()}};
    const std::vector<bool> live = builder_.live_nodes();
    for (const auto& [index, placeholder] : placeholders_) {
      if (!live[index]) continue;
      result.blockers.push_back(placeholder.problem);
      if (placeholder.schema != nullptr) result.blocking_operators.insert(placeholder.schema);
    }
    return result;
  }

 private:
  struct Placeholder {
    Problem problem;
    const Schema* schema;
  };

  // A placeholder for a value that could not be translated. It blocks the export only if an output depends on
  // it.
  Sym add_placeholder(const Error& refusal, const Place& where, const Node* node = nullptr) {
    Syms inputs;
    for (size_t position = 0; node != nullptr && position < node->inputs().size(); ++position) {
      const auto known = state_.values.find(node->input(position));
      if (known != state_.values.end()) inputs.push_back(known->second);
    }
    const Sym placeholder = builder_.op("gap", inputs, {}, DType::kFloat);
    placeholders_[placeholder.edge.node] = {refusal.at(where).problems().front(),
                                            node != nullptr ? node->schema : nullptr};
    return placeholder;
  }

  void bind(const Value& value, const Sym& sym) {
    state_.values[&value] = sym;
    if (value.fact.shape) builder_.record_sizes(sym, *value.fact.shape);
  }

  void check_port(const Value& value, std::string_view side) {
    require_tensor(value);
    if (!is_plain_text(value.name())) unsupported("MXNet cannot load such a name");
    const auto note = [&](std::string_view change) {
      state_.notes.insert(fmt::format("{} {} {}", side, quote(value.name()), change));
    };
    if (value.fact.shape->empty()) note("has shape (1,), since MXNet has no scalars");
    if (value.fact.dtype == DType::kBool) note("is float32 with 0 and 1, since MXNet has no bool");
    if (value.fact.dtype == DType::kFloat16)
      state_.notes.insert("float16 is computed in float32, since MXNet's layers lack it on a CPU");
  }

  void add_input(const Value& input) {
    builder_.reserve(input.name());
    builder_.set_scope(input.name());
    try {
      check_port(input, "input");
      const Sym variable = builder_.input(input.name(), port_type(input.fact.dtype), *input.fact.shape);
      bind(input, variable.cast(from_onnx::compute_type_of(input.fact.dtype)));
    } catch (const Error& refusal) {
      bind(input, add_placeholder(refusal, "input " + quote(input.name())));
    }
  }

  void add_output(const Value& output) {
    builder_.set_scope(output.name());
    const auto known = state_.values.find(&output);
    if (known != state_.values.end() && placeholders_.contains(known->second.edge.node))
      return builder_.add_head(known->second, output.name());
    try {
      check_port(output, "output");
      builder_.add_head(state_.value_of(&output).cast(port_type(output.fact.dtype)), output.name());
    } catch (const Error& refusal) {
      builder_.add_head(add_placeholder(refusal, "output " + quote(output.name())), output.name());
    }
  }

  void keep_unused_inputs() {
    const std::vector<bool> live = builder_.live_nodes();
    for (const Value* input : graph_.required_inputs()) {
      const Sym& value = state_.values.at(input);
      if (!live[value.edge.node]) builder_.tie_to_last_head(value);
    }
  }

  Syms translate(const Node& node) {
    const from_onnx::Translation* row = node.is(node.op_type) ? find_export(node.op_type) : nullptr;
    if (row == nullptr) unsupported("MXNet has no such operator");
    std::vector<const Fact*> facts;
    for (const Value* input : node.inputs()) {
      if (!is_constant(input)) require_tensor(*input, true);
      facts.push_back(input != nullptr ? &input->fact : nullptr);
    }
    for (const Value* output : node.outputs()) {
      if (output != nullptr) require_tensor(*output, !output->is_used());
    }
    try {
      return row->translate(from_onnx::OnnxNode(node, facts, state_), row->target);
    } catch (const NotKnown&) {
      unsupported("MXNet needs its operands as constants, and one is known only at run time");
    }
  }

  void add_node(Node& node) {
    const auto is_needed = [](const Value* output) { return !is_constant(output) && output->is_used(); };
    Syms results;
    try {
      infer_facts(model_, node);
      fold(node);
      const auto first = std::ranges::find_if(node.outputs(), is_needed);
      if (first == node.outputs().end()) return;
      builder_.set_scope((*first)->name());
      results = translate(node);
    } catch (const Error& refusal) {
      results.assign(node.outputs().size(), add_placeholder(refusal, node.place(), &node));
    }
    for (size_t position = 0; position < node.outputs().size(); ++position) {
      if (is_needed(node.output(position))) bind(*node.output(position), results.at(position));
    }
  }

  Model& model_;
  const Graph& graph_;
  from_onnx::ExportState state_;
  from_onnx::SymBuilder& builder_ = state_.builder;
  std::map<size_t, Placeholder> placeholders_;  // by MXNet node
};

}  // namespace

Exported export_checkpoint(Model& model) { return Exporter(model).run(); }

bool exports(std::string_view op_type) { return op_type == "Constant" || find_export(op_type) != nullptr; }

bool draws_random_numbers(const Node& node) {
  return node.op_type.starts_with("Random") || node.is("Multinomial") || node.is("Bernoulli");
}

}  // namespace nnferry::mxnet
