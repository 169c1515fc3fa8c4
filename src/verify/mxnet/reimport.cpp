#include "verify/mxnet/reimport.h"

#include <algorithm>
#include <optional>

#include "analysis/inference.h"
#include "ir/traversal.h"
#include "mxnet/import.h"

namespace nnferry {
namespace {

// Casts `value` to `wanted` and, if `sizes` are given, reshapes it. MXNet has shape [1] in place of a scalar.
Value* adapted(Graph& graph, Value* value, DType wanted, const std::optional<Ints>& sizes) {
  const auto apply = [&](const char* op, const Values& inputs) -> Node& {
    Node& node = graph.add_node(op);
    node.set_inputs(inputs);
    value = node.add_output(graph.fresh_name("adapted"));
    return node;
  };
  apply("Cast", {value}).add_attribute({"to", static_cast<int64_t>(wanted)});
  if (!sizes) return value;
  Value* data = value;
  apply("Constant", {}).add_attribute({"value", Tensor::vector(*sizes)});
  apply("Reshape", {data, value});
  return value;
}

// Gives the model the inputs and outputs of the original, which MXNet cannot always have.
void restore_ports(Model& model, const Graph& original) {
  Graph& graph = *model.graph;
  const Values variables = graph.required_inputs();
  while (!graph.inputs().empty()) graph.remove_input(graph.inputs().size() - 1);
  for (const auto& [wanted, declared] : original.inputs()) {
    if (wanted->has_initializer()) continue;
    const auto variable = std::ranges::find(variables, wanted->name(), &Value::name);
    Value* input = graph.add_value(wanted->name());
    graph.add_input(input, declared);
    if (variable == variables.end()) continue;
    const auto sizes = wanted->fact.rank() == 0 ? std::optional(Ints{1}) : std::nullopt;
    (*variable)->replace_uses_with(adapted(graph, input, mxnet::port_type(wanted->fact.dtype), sizes));
  }
  for (size_t position = 0; position < original.outputs().size(); ++position) {
    const Value& wanted = *original.output(position);
    const auto sizes = wanted.fact.rank() == 0 ? std::optional(Ints{}) : std::nullopt;
    graph.set_output(position, adapted(graph, graph.output(position), wanted.fact.dtype, sizes));
    graph.output(position)->rename(wanted.name());
    graph.output_declaration(position) = {};
  }
  sort_nodes(graph);
  resolve_operators(model);
}

}  // namespace

Checkpoint written_checkpoint(const Graph& original, std::string json, std::string params_path) {
  const Bytes symbol = Bytes::adopt(std::move(json));
  Checkpoint checkpoint = {[symbol] { return mxnet::CheckpointFiles(symbol, "the result"); },
                           {.params_path = std::move(params_path)}};
  for (const Value* input : original.required_inputs()) {
    const Shape& shape = *input->fact.shape;
    checkpoint.options.inputs.push_back(
        {input->name(), shape.empty() ? Shape{1} : shape, mxnet::port_type(input->fact.dtype)});
  }
  return checkpoint;
}

Verification verify_by_reimporting(const Model& original, const mxnet::Exported& exported,
                                   const Checkpoint& checkpoint, const VerifyOptions& options) {
  Verification report;
  const auto is_sampler = [](const mxnet::SymbolNode& node) {
    return node.op.starts_with("_random_") || node.op.starts_with("_sample_");
  };
  if (std::ranges::any_of(exported.symbol.nodes, is_sampler)) {
    report.gaps.add(Code::kRandom, "the numbers, since the model draws random ones");
    return report;
  }

  Model reread;
  try {
    reread = mxnet::import_checkpoint(checkpoint.open(), checkpoint.options).model;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnsupported) return {.divergence = error.problems().front()};
    report.gaps.add(Code::kOutputNotCompared,
                    "the numbers, since the result cannot be read back: " + error.problems().front().what);
    return report;
  }
  restore_ports(reread, *original.graph);
  infer_facts(reread);
  report.checked.add(Code::kValid, "nnferry's MXNet import reads the result back");
  report.add(verify(original, reread, options));
  return report;
}

}  // namespace nnferry
