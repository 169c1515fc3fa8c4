#include "compiler/plan/graph_flattener.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/options.h"
#include "base/text.h"
#include "compiler/plan/control_flow.h"
#include "compiler/plan/selections.h"
#include "engine/bind/stage_builder.h"

namespace nnferry::compiler {
namespace {

Values first_inputs(const Graph& graph, size_t count) {
  Values inputs;
  for (size_t position = 0; position < count; ++position) inputs.push_back(graph.input(position));
  return inputs;
}

bool holds_numbers(const Datum& datum) {
  return datum.kind() == Kind::kTensor && datum.dtype() != DType::kString;
}

bool touches_strings(const Node& node) {
  const auto is_text = [](const Value* value) {
    return value != nullptr && value->fact.dtype == DType::kString;
  };
  return std::ranges::any_of(node.inputs(), is_text) || std::ranges::any_of(node.outputs(), is_text);
}

Remedy advise_freezing(const Value* value) {
  const bool is_models_input = value->is_input() && value->graph().owner() == nullptr;
  return is_models_input ? advise("give that input with {}", Option::kFreeze, value->name() + "=VALUE")
                         : Remedy();
}

// Shapes, axes and repeats are short lists of integers.
Remedy freezing_advice(const Node& node) {
  for (const Value* input : node.inputs()) {
    const bool is_list = input != nullptr && input->fact.dtype == DType::kInt64 && input->fact.rank() <= 1;
    if (is_list && input->is_input()) return advise_freezing(input);
  }
  return {};
}

}  // namespace

GraphFlattener::GraphFlattener(const Graph& graph, const Interpreter& interpreter,
                               const engine::Constants& constants, PlanWriter& writer)
    : graph_(graph),
      interpreter_(interpreter),
      writer_(writer),
      program_(engine::compile(graph, interpreter, {}, constants)) {}

GraphFlattener::GraphFlattener(const Graph& body, size_t given, GraphFlattener& outer)
    : graph_(body),
      interpreter_(outer.interpreter_),
      writer_(outer.writer_),
      outer_(&outer),
      program_(engine::compile(body, interpreter_, first_inputs(body, given), outer.program_.constants)) {}

std::vector<Located> GraphFlattener::flatten_body(const Node& node, std::string_view attribute,
                                                  const std::vector<Located>& inputs) {
  const Graph& body = *node.attribute(attribute)->graphs.front();
  require(inputs.size() <= body.inputs().size(), "its subgraph takes {} inputs, but is given {}",
          body.inputs().size(), inputs.size());
  std::vector<Located> outputs = GraphFlattener(body, inputs.size(), *this).flatten(inputs);
  if (std::ranges::any_of(outputs, [](const Located& output) { return output.count.has_value(); }))
    throw Obstacle{&node, "the data decides the size of an output of its body"};
  return outputs;
}

std::vector<Located> GraphFlattener::flatten(const std::vector<Located>& inputs) {
  require(inputs.size() == program_.inputs.size(), "a graph takes {} inputs, but is given {}",
          program_.inputs.size(), inputs.size());
  stand_ins_.resize(program_.registers.size());
  registers_.resize(stand_ins_.size());
  for (const auto& [value, index] : program_.registers) {
    if (program_.constants.find_deferred(value)) continue;
    const Datum* constant = program_.constants.find(value);
    registers_[index] = constant ? constant : &stand_ins_[index];
  }
  for (size_t position = 0; position < inputs.size(); ++position)
    keep(program_.inputs[position].index, inputs[position]);
  for (const auto& [value, index] : program_.captures) keep(index, outer_->operand(*graph_.owner(), value));

  for (size_t next = 0; next < program_.operations.size();) {
    const engine::Stage stage = engine::StageBuilder::build(program_, next, registers_);
    if (stage.end > next) {
      add_stage(stage, std::exchange(next, stage.end));
    } else {
      add_between_stages(*program_.operations[next++].nodes.front(), stage.end_declines);
    }
  }
  std::vector<Located> outputs;
  for (const Port& port : graph_.outputs())
    outputs.push_back(padding_.follows_count(port.value) ? padding_.look_up(port.value, writer_)
                                                         : locate(port.value));
  return outputs;
}

void GraphFlattener::keep(engine::Register index, Located located) {
  stand_ins_[index] = located.like;
  located_[index] = std::move(located);
}

Located GraphFlattener::locate(const Value* value) {
  if (const Datum* constant = program_.constants.find(value)) {
    if (holds_numbers(*constant)) return writer_.constant(constant->tensor());
    const std::string reason = fmt::format("{} is no tensor of numbers", quote(value->name()));
    const Node* node = value->uses().empty() ? value->producer() : value->uses().front().node;
    if (node == nullptr) unsupported("{}", reason);
    throw Obstacle{node, reason};
  }
  Located located = located_.at(program_.registers.at(value));
  located.count = padding_.count_of(value);
  return located;
}

Located GraphFlattener::operand(const Node& node, const Value* value, bool may_be_padded) {
  if (node.is("If") && value == node.input(0) && padding_.follows_count(value))
    return padding_.look_up(value, writer_);
  Located located = locate(value);
  if ((located.count && !may_be_padded) || padding_.follows_count(value)) refuse_padding(node, value);
  return located;
}

void GraphFlattener::add_stage(const engine::Stage& stage, size_t first) {
  for (size_t position = first; position < stage.end; ++position) {
    const engine::Operation& operation = program_.operations[position];
    if (!operation.is_group()) padding_.follow(*operation.nodes.front());
  }
  std::vector<Located> inputs;
  for (const engine::Stage::Input& input : stage.inputs) {
    inputs.push_back(located_.at(input.index));
    if (!input.contents || inputs.back().is_known) continue;
    const Value* value = std::ranges::find(program_.registers, input.index, [](const auto& entry) {
                           return entry.second;
                         })->first;
    throw Obstacle{value->uses().front().node,
                   fmt::format("its shapes depend on the value of {}", quote(value->name())),
                   advise_freezing(value)};
  }
  const auto count_of_result = [&](const Node& node) { return padding_.count_of(node.output()); };
  std::vector<Located> results = writer_.add_stage(stage, inputs, count_of_result);
  for (size_t position = 0; position < results.size(); ++position)
    keep(stage.results[position].index, std::move(results[position]));
}

void GraphFlattener::add_between_stages(const Node& node, const engine::Declines& declines) {
  if (touches_strings(node))
    throw Obstacle{&node, "it works on strings", advise("end the model before it with {}", Option::kOutputs)};
  for (const engine::Decline& why : declines) {
    if (!why.is_error()) continue;
    // At another size than the bound, it may well work.
    for (const Value* input : node.inputs()) {
      if (padding_.involves_count(input)) refuse_padding(node, input);
    }
    std::string reason = why.reason();
    if (reason.starts_with("error: ")) reason.erase(0, std::strlen("error: "));
    throw Error(ErrorKind::kBadInput, reason);
  }
  std::vector<Located> results;
  if (is_control_flow(node)) {
    results = flatten_control_flow(node, *this);
  } else if (is_selection(node)) {
    results = {flatten_selection(node, *this)};
  } else {
    throw Obstacle{&node, engine::explain(node, declines), freezing_advice(node)};
  }
  for (size_t position = 0; position < node.outputs().size(); ++position) {
    const Value* output = node.output(position);
    if (output == nullptr) continue;
    if (results.at(position).count) padding_.set_count(output, *results[position].count);
    keep(program_.registers.at(output), results[position]);
  }
}

}  // namespace nnferry::compiler
