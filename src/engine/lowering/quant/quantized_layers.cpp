// QuantizeLinear, DequantizeLinear, and com.microsoft's element-wise, pooling and joining operators on
// quantized values.

#include <algorithm>
#include <numeric>

#include "engine/lowering/image_window.h"
#include "engine/lowering/quant/quant_params.h"
#include "ops/core/apply.h"
#include "runtime/steps/quant/quantized.h"

namespace nnferry::engine {
namespace {

using runtime::ConvertQuantized;
using Way = ConvertQuantized::Way;

// A QuantizeLinear, a DequantizeLinear, or both in a row. The one that is absent is null.
Lowering conversion(const Node* quantize, const Node* dequantize) {
  const Value* x = (quantize ? quantize : dequantize)->input(0);
  const auto bind = [=](StageBuilder& stage) -> BindResult {
    const Value* y = stage.result();
    for (const Value* real : {quantize ? x : nullptr, dequantize ? y : nullptr}) {
      if (real && stage.dtype(real) != DType::kFloat) return unsupported_type(stage.dtype(real));
    }
    const int64_t count = element_count(stage.shape(x));
    ParamsReader params(stage);
    ConvertQuantized kernel;
    if (!dequantize) {
      kernel = {Way::kQuantize, count, params.at(*quantize, 1, quantize->output())};
    } else if (!quantize) {
      kernel = {Way::kDequantize, count, {}, params.at(*dequantize, 1, x)};
    } else {
      const Value* quantized = quantize->output();
      kernel = {Way::kBoth, count, params.wide_at(*quantize, 1, quantized),
                params.wide_at(*dequantize, 1, quantized)};
    }
    if (params.declined()) return *params.declined();
    stage.add({kernel, {stage.read(x, stage.layout(x))}, {stage.new_result(stage.layout(x))}});
    return kBound;
  };
  return {.operands = {x}, .bind = bind, .any_type = true};
}

OrDecline<Lowering> lower_quantize(const Operands& op, const Context& /*context*/) {
  if (op.integer("precision", 0) != 0) return decline("'precision' is not supported");
  return conversion(&op.node(), nullptr);
}

OrDecline<Lowering> lower_dequantize(const Operands& op, const Context& /*context*/) {
  return conversion(nullptr, &op.node());
}

OrDecline<Lowering> lower_quantize_and_back(const Operands& op, const Context& context) {
  const Value* quantized = op.node().output();
  const Node* user = context.unclaimed_user(quantized);
  if (!user || !user->is("DequantizeLinear") || user->input(0) != quantized) return not_applicable();
  if (op.integer("precision", 0) != 0) return not_applicable();
  Lowering lowering = conversion(&op.node(), user);
  lowering.folded = {user};
  return lowering;
}

OrDecline<Lowering> lower_dynamic_quantize(const Operands& op, const Context& /*context*/) {
  const Node* node = &op.node();
  const Value* x = node->input(0);
  if (!node->output(0) || !node->output(1) || !node->output(2)) return decline("an output is omitted");
  const auto bind = [=](StageBuilder& stage) -> BindResult {
    stage.add({runtime::QuantizeDynamically{element_count(stage.shape(x))},
               {stage.read(x, stage.layout(x))},
               {stage.new_result(stage.layout(x)), stage.new_result(node->output(1), Layout::kPlain),
                stage.new_result(node->output(2), Layout::kPlain)}});
    return kBound;
  };
  return Lowering{{x}, bind, {}, {node->output(0), node->output(1), node->output(2)}, true};
}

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

BindResult bind_binary(StageBuilder& stage, const Node& node) {
  const Value* a = node.input(0);
  const Value* b = node.input(3);
  if (stage.shape(a) != stage.shape(b))
    return decline("broadcasting {} against {} is not supported", stage.shape(a), stage.shape(b));
  ParamsReader params(stage);
  const kernels::QuantizedBinary pair{node.op_type == "QLinearMul", params.at(node, 1, a),
                                      params.at(node, 4, b), params.at(node, 6, node.output())};
  if (params.declined()) return *params.declined();
  const Layout layout = stage.common_layout();
  stage.add({runtime::CombineQuantized{pair, element_count(stage.shape(a))},
             {stage.read(a, layout), stage.read(b, layout)},
             {stage.new_result(layout)}});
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

// Without a window, the pooling is global.
BindResult bind_average(StageBuilder& stage, const Node& node, const std::optional<Window>& window,
                        bool counts_padding) {
  const Value* x = node.input(0);
  const Ints& shape = stage.shape(x);
  const int64_t pixels = element_count(shape, 2, std::ssize(shape));
  const OrDecline<kernels::Window> image =
      window ? image_window(*window, shape)
             : kernels::Window{shape[0], {}, {.input = pixels, .taps = pixels}};
  if (!image) return image.why();
  const auto covers = [](const kernels::WindowAxis& axis) {
    return axis.taps == axis.input && axis.pad_begin == 0 && axis.pad_end == 0;
  };
  const bool global = covers(image->y) && covers(image->x);
  if (global && pixels > kernels::kMaxGlobalPixels)
    return decline("an image of {} pixels is above {}", pixels, kernels::kMaxGlobalPixels);
  ParamsReader params(stage);
  const kernels::QuantizedAverage average{
      *image, shape[1], counts_padding, global, params.at(node, 1, x), params.at(node, 3, node.output())};
  if (params.declined()) return *params.declined();
  stage.add({runtime::AverageQuantized{average},
             {stage.read(x, Layout::kChannelsLast)},
             {stage.new_result(Layout::kChannelsLast)}});
  return kBound;
}

Lowering on_any_type(std::vector<const Value*> operands, Bind bind) {
  return {.operands = std::move(operands), .bind = std::move(bind), .any_type = true};
}

OrDecline<Lowering> lower_table(const Operands& op, const Context& /*context*/) {
  const Node* node = &op.node();
  return on_any_type({node->input(0)}, [=](StageBuilder& stage) { return bind_table(stage, *node); });
}

OrDecline<Lowering> lower_binary(const Operands& op, const Context& /*context*/) {
  const Node* node = &op.node();
  return on_any_type({node->input(0), node->input(3)},
                     [=](StageBuilder& stage) { return bind_binary(stage, *node); });
}

OrDecline<Lowering> lower_quantized_concat(const Operands& op, const Context& /*context*/) {
  const Node* node = &op.node();
  std::vector<const Value*> parts;
  for (size_t at = 2; at < node->inputs().size(); at += 3) parts.push_back(node->input(at));
  const int64_t axis = op.integer("axis");
  return on_any_type(parts, [=](StageBuilder& stage) { return bind_concat(stage, *node, axis); });
}

OrDecline<Lowering> lower_average(const Operands& op, const Context& /*context*/) {
  if (op.flag("channels_last")) return decline("'channels_last' is not supported");
  const Node* node = &op.node();
  std::optional<Window> window;
  if (node->op_type == "QLinearAveragePool") window = Window::read(op, op.integers("kernel_shape"));
  const bool counts_padding = op.flag("count_include_pad");
  return on_any_type({node->input(0)},
                     [=](StageBuilder& stage) { return bind_average(stage, *node, window, counts_padding); });
}

constexpr Rule kQuantizedLayersRules[] = {
    {"DequantizeLinear", lower_dequantize},
    {"DynamicQuantizeLinear", lower_dynamic_quantize},
    {"QuantizeLinear", lower_quantize_and_back},
    {"QuantizeLinear", lower_quantize},
    {"DequantizeLinear", lower_dequantize, kMicrosoftDomain},
    {"QLinearAdd", lower_binary, kMicrosoftDomain},
    {"QLinearAveragePool", lower_average, kMicrosoftDomain},
    {"QLinearConcat", lower_quantized_concat, kMicrosoftDomain},
    {"QLinearGlobalAveragePool", lower_average, kMicrosoftDomain},
    {"QLinearLeakyRelu", lower_table, kMicrosoftDomain},
    {"QLinearMul", lower_binary, kMicrosoftDomain},
    {"QLinearSigmoid", lower_table, kMicrosoftDomain},
    {"QuantizeLinear", lower_quantize, kMicrosoftDomain},
};

}  // namespace

Family quantized_layers_family() { return {kQuantizedLayersRules}; }

}  // namespace nnferry::engine
