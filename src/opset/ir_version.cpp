#include "opset/ir_version.h"

#include <algorithm>

#include "analysis/data_rules.h"

namespace nnferry::opset {
namespace {

constexpr int kWithUnlistedWeights = 4;
constexpr int kWithSparseTensors = 6;
constexpr int kWithTraining = 7;
constexpr int kWithAttributeDefaults = 9;
constexpr int kWithOverloads = 10;

// The IR version that each opset of ai.onnx.ml needs.
constexpr int kForMlOpset[] = {3, 3, 6, 8, 9, 10};

int version_for(DType dtype) {
  int version = ir_version_for(1);
  while (!version_violation(dtype, version).empty()) ++version;
  return version;
}

int version_for(const OpsetImport& entry) {
  if (canonical_domain(entry.domain).empty()) return ir_version_for(entry.version);
  if (entry.domain == "ai.onnx.ml")
    return kForMlOpset[std::clamp<int64_t>(entry.version, 0, std::ssize(kForMlOpset) - 1)];
  return entry.domain.starts_with("ai.onnx.") ? kWithTraining : 0;
}

int version_for(const Model& model, const Graph& graph) {
  int version = 0;
  const auto need = [&](int needed) { version = std::max(version, needed); };
  for (const Port& port : graph.inputs()) {
    need(version_for(port.value->fact.dtype));
    need(version_for(Fact::declared(port.declared.type).dtype));
  }
  for (const Port& port : graph.outputs()) need(version_for(Fact::declared(port.declared.type).dtype));
  for (const Value* weight : graph.initializers()) {
    need(weight->initializer ? version_for(weight->initializer->tensor.dtype()) : kWithSparseTensors);
    // IR version 3 requires every initializer to be listed as an input. That is impossible in a subgraph, and
    // would lose the meaning of an initializer that is the default of an input.
    const bool is_default = weight->is_input() && model.inputs_override_initializers();
    if (is_default || (graph.parent() != nullptr && !weight->is_input())) need(kWithUnlistedWeights);
  }
  for (const Node& node : graph.nodes()) {
    for (const Value* output : node.outputs()) need(output != nullptr ? version_for(output->fact.dtype) : 0);
    for (const Graph* subgraph : node.subgraphs()) need(version_for(model, *subgraph));
  }
  return version;
}

int version_for(const Model& model, const Function& function) {
  if (!function.overload.empty()) return kWithOverloads;
  const int of_form =
      function.attribute_defaults.empty() ? kFirstIrVersionWithFunctions : kWithAttributeDefaults;
  return std::max(of_form, version_for(model, *function.body));
}

enum class Weights { kUnused, kAll };

void unlist(Graph& graph, Weights which) {
  for (size_t position = graph.inputs().size(); position-- > 0;) {
    Value& input = *graph.input(position);
    if (!input.has_initializer() || (input.is_used() && which == Weights::kUnused)) continue;
    graph.remove_input(position);
    if (!input.is_used()) input.initializer.reset();
  }
}

void list_weights(Graph& graph) {
  for (Value* weight : graph.initializers()) {
    if (!weight->is_input()) graph.add_input(weight, {Fact::of(weight->initializer->tensor).type()});
  }
}

}  // namespace

void lower_ir_version(Model& model) {
  int version = std::max(ir_version_for(1), version_for(model, *model.graph));
  for (const OpsetImport& entry : model.opsets) version = std::max(version, version_for(entry));
  for (const Function& function : model.functions) version = std::max(version, version_for(model, function));

  if (!model.inputs_override_initializers())
    unlist(*model.graph, version < kWithUnlistedWeights ? Weights::kUnused : Weights::kAll);
  if (version < kWithUnlistedWeights) list_weights(*model.graph);
  model.ir_version = version;
}

}  // namespace nnferry::opset
