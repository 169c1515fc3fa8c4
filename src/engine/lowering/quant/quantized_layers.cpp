// com.microsoft's activations, Softmax and Concat of quantized values.

#include <cmath>
#include <numeric>

#include "engine/lowering/quant/quant_params.h"
#include "ops/core/apply.h"
#include "runtime/steps/elementwise/formula.h"
#include "runtime/steps/quant/quantized.h"
#include "runtime/steps/rowwise/rowwise.h"

namespace nnferry::engine {
namespace {

// The reference kernel fills a table with its result for every quantized value.
BindResult bind_table(StageBuilder& stage, const Node& node) {
  const Value* x = node.input(0);
  std::vector<uint8_t> bytes(256);
  std::iota(bytes.begin(), bytes.end(), 0);
  std::vector<Datum> inputs = {Tensor::vector(std::move(bytes)).cast(stage.dtype(x))};
  for (const Value* input : node.inputs().subspan(1)) {
    if (input && !stage.known(input)) return not_constant(input);
    inputs.push_back(input ? Datum(*stage.known(input)) : Datum());
  }
  const runtime::Slot table = stage.constant(evaluate_node(node, inputs).front().tensor());
  stage.add({runtime::LookUpBytes{element_count(stage.shape(x))},
             {stage.read(x, stage.layout(x)), table},
             {stage.new_result(stage.layout(x))}});
  return kBound;
}

BindResult bind_quantized_softmax(StageBuilder& stage, const Node& node, int64_t axis, bool through_last) {
  const Value* x = node.input(0);
  const Ints& shape = stage.shape(x);
  const int64_t first = normalize_axis(axis, std::ssize(shape));
  const int64_t columns = element_count(shape, first, std::ssize(shape));
  if (!through_last && columns != shape[first]) return decline("only the last axis is supported");
  ParamsReader params(stage);
  const kernels::QuantParams from = params.at(node, 1, x);
  kernels::QuantParams to = params.at(node, 3, node.output());
  if (params.declined()) return *params.declined();
  to.scale = 1 / std::floor(1 / to.scale);  // the operator multiplies by a whole number
  const int64_t count = element_count(shape);
  const runtime::Slot floats = stage.scratch(count);
  const kernels::Formula dequantize{{{kernels::View::dense(count), formula_type(stage.dtype(x)).value()}},
                                    {{.op = kernels::Formula::Op::kDequantize, .params = from}}};
  stage.add({runtime::Evaluate{dequantize, count}, {stage.read(x)}, {floats}});
  runtime::Step softmax{runtime::Softmax{count / columns, columns, false}, {floats}, {stage.new_result()}};
  try_quantize_rows(softmax, to);
  stage.add(std::move(softmax));
  return kBound;
}

BindResult bind_concat(StageBuilder& stage, const Node& node, int64_t stated_axis) {
  const Ints& shape = stage.result_shape();
  const int64_t axis = normalize_axis(stated_axis, std::ssize(shape));
  const Layout layout = axis == 1 ? stage.common_layout() : Layout::kPlain;
  const int64_t rows =
      layout == Layout::kPlain ? element_count(shape, 0, axis) : element_count(shape) / shape[axis];
  ParamsReader params(stage);
  std::vector<std::pair<const Value*, runtime::Requantize>> parts;
  for (size_t at = 2; at < node.inputs().size(); at += 3) {
    const Value* part = node.input(at);
    parts.push_back({part,
                     {rows, element_count(stage.shape(part)) / rows, element_count(shape) / rows,
                      params.at(node, at + 1, part), params.at(node, 0, node.output())}});
  }
  if (params.declined()) return *params.declined();
  runtime::Slot output = stage.new_result(layout);
  for (const auto& [part, kernel] : parts) {
    stage.add({kernel, {stage.read(part, layout)}, {output}});
    output = output.advanced<uint8_t>(kernel.columns);
  }
  return kBound;
}

Lowering on_any_type(std::vector<const Value*> operands, Bind bind) {
  return {.operands = std::move(operands), .bind = std::move(bind), .any_type = true};
}

OrDecline<Lowering> lower_table(const Operands& op, const Context& /*context*/) {
  const Node* node = &op.node();
  return on_any_type({node->input(0)}, [=](StageBuilder& stage) { return bind_table(stage, *node); });
}

OrDecline<Lowering> lower_quantized_softmax(const Operands& op, const Context& /*context*/) {
  const Node* node = &op.node();
  const int64_t axis = op.integer("axis");
  const bool through_last = op.integer("opset") < 13;
  return on_any_type({node->input(0)}, [=](StageBuilder& stage) {
    return bind_quantized_softmax(stage, *node, axis, through_last);
  });
}

OrDecline<Lowering> lower_quantized_concat(const Operands& op, const Context& /*context*/) {
  const Node* node = &op.node();
  std::vector<const Value*> parts;
  for (size_t at = 2; at < node->inputs().size(); at += 3) parts.push_back(node->input(at));
  const int64_t axis = op.integer("axis");
  return on_any_type(parts, [=](StageBuilder& stage) { return bind_concat(stage, *node, axis); });
}

constexpr Rule kQuantizedLayersRules[] = {
    {"QLinearConcat", lower_quantized_concat, kMicrosoftDomain},
    {"QLinearLeakyRelu", lower_table, kMicrosoftDomain},
    {"QLinearSigmoid", lower_table, kMicrosoftDomain},
    {"QLinearSoftmax", lower_quantized_softmax, kMicrosoftDomain},
};

}  // namespace

Family quantized_layers_family() { return {kQuantizedLayersRules}; }

}  // namespace nnferry::engine
