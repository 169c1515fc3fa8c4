// QuantizeLinear, DequantizeLinear, and com.microsoft's element-wise, pooling and joining operators on
// quantized values.
#include "runtime/steps/quant/quantized.h"

#include <algorithm>
#include <numeric>

#include "engine/lowering/image_window.h"
#include "engine/lowering/quant/quant_params.h"
#include "ops/core/apply.h"

namespace nnferry::engine {
namespace {

using runtime::ConvertQuantized;
using Way = ConvertQuantized::Way;

// An operation that treats every element of `x` alike, in the layout that it has.
template <class MakeKernel>
Lowering each_element(const Value* x, const MakeKernel& make_kernel) {
  const auto bind = [=](StageBuilder& stage) {
    const auto kernel = make_kernel(stage, element_count(stage.shape(x)));
    stage.add({kernel, {stage.read(x, stage.layout(x))}, {stage.new_result(stage.layout(x))}});
    return true;
  };
  return {.operands = {x}, .bind = bind, .any_type = true};
}

void require_float(const StageBuilder& stage, const Value* value) {
  require(stage.dtype(value) == DType::kFloat, "the values are not float");
}

std::optional<Lowering> lower_quantize(const Operands& op, const Context& /*context*/) {
  if (op.integer("precision", 0) != 0) return std::nullopt;
  const Node* node = &op.node();
  return each_element(node->input(0), [=](const StageBuilder& stage, int64_t count) {
    require_float(stage, node->input(0));
    return ConvertQuantized{Way::kQuantize, count, params_at(stage, *node, 1, node->output())};
  });
}

std::optional<Lowering> lower_dequantize(const Operands& op, const Context& /*context*/) {
  const Node* node = &op.node();
  return each_element(node->input(0), [=](const StageBuilder& stage, int64_t count) {
    require_float(stage, node->output());
    return ConvertQuantized{Way::kDequantize, count, {}, params_at(stage, *node, 1, node->input(0))};
  });
}

std::optional<Lowering> lower_quantize_and_back(const Operands& op, const Context& context) {
  const Node* quantize = &op.node();
  const Node* dequantize = context.free_user(quantize->output());
  if (!dequantize || !dequantize->is("DequantizeLinear") || dequantize->input(0) != quantize->output())
    return std::nullopt;
  if (op.integer("precision", 0) != 0) return std::nullopt;
  Lowering lowering = each_element(quantize->input(0), [=](const StageBuilder& stage, int64_t count) {
    require_float(stage, quantize->input(0));
    require_float(stage, dequantize->output());
    const DType type = stage.dtype(quantize->output());
    return ConvertQuantized{Way::kBoth, count, wide_params_at(stage, *quantize, 1, type),
                            wide_params_at(stage, *dequantize, 1, type)};
  });
  lowering.folded = {dequantize};
  return lowering;
}

std::optional<Lowering> lower_dynamic_quantize(const Operands& op, const Context& /*context*/) {
  const Node* node = &op.node();
  const Value* x = node->input(0);
  if (!node->output(0) || !node->output(1) || !node->output(2)) return std::nullopt;
  const auto bind = [=](StageBuilder& stage) {
    stage.add({runtime::QuantizeDynamically{element_count(stage.shape(x))},
               {stage.read(x, stage.layout(x))},
               {stage.new_result(stage.layout(x)), stage.new_result(node->output(1), Layout::kPlain),
                stage.new_result(node->output(2), Layout::kPlain)}});
    return true;
  };
  return Lowering{{x}, bind, {}, {node->output(0), node->output(1), node->output(2)}, true};
}

// The reference kernel fills a table with its result for every quantized value.
bool bind_table(StageBuilder& stage, const Node& node) {
  const Value* x = node.input(0);
  std::vector<uint8_t> bytes(256);
  std::iota(bytes.begin(), bytes.end(), 0);
  std::vector<Datum> inputs = {Tensor::vector(std::move(bytes)).cast(stage.dtype(x))};
  for (const Value* input : node.inputs().subspan(1)) {
    if (input && !stage.known(input)) return false;
    inputs.push_back(input ? Datum(*stage.known(input)) : Datum());
  }
  const runtime::Slot table = stage.constant(evaluate_node(node, inputs).front().tensor());
  stage.add({runtime::LookUpBytes{element_count(stage.shape(x))},
             {stage.read(x, stage.layout(x)), table},
             {stage.new_result(stage.layout(x))}});
  return true;
}

bool bind_binary(StageBuilder& stage, const Node& node) {
  const Value* a = node.input(0);
  const Value* b = node.input(3);
  if (stage.shape(a) != stage.shape(b)) return false;
  const kernels::QuantizedBinary pair{node.op_type == "QLinearMul", params_at(stage, node, 1, a),
                                      params_at(stage, node, 4, b), params_at(stage, node, 6, node.output())};
  const Layout layout = stage.common_layout();
  stage.add({runtime::CombineQuantized{pair, element_count(stage.shape(a))},
             {stage.read(a, layout), stage.read(b, layout)},
             {stage.new_result(layout)}});
  return true;
}

bool bind_concat(StageBuilder& stage, const Node& node, int64_t stated_axis) {
  const Ints& shape = stage.result_shape();
  const int64_t axis = normalize_axis(stated_axis, std::ssize(shape));
  const Layout layout = axis == 1 ? stage.common_layout() : Layout::kPlain;
  const int64_t rows =
      layout == Layout::kPlain ? element_count(shape, 0, axis) : element_count(shape) / shape[axis];
  std::vector<std::pair<const Value*, runtime::Requantize>> parts;
  for (size_t at = 2; at < node.inputs().size(); at += 3) {
    const Value* part = node.input(at);
    parts.push_back({part,
                     {rows, element_count(stage.shape(part)) / rows, element_count(shape) / rows,
                      params_at(stage, node, at + 1, part), params_at(stage, node, 0, node.output())}});
  }
  runtime::Slot output = stage.new_result(layout);
  for (const auto& [part, kernel] : parts) {
    stage.add({kernel, {stage.read(part, layout)}, {output}});
    output = output.advanced<uint8_t>(kernel.columns);
  }
  return true;
}

// No window stands for the whole image.
bool bind_average(StageBuilder& stage, const Node& node, const std::optional<Window>& window,
                  bool counts_padding) {
  const Value* x = node.input(0);
  const Ints& shape = stage.shape(x);
  const int64_t pixels = element_count(shape, 2, std::ssize(shape));
  const std::optional<kernels::Window> image =
      window ? image_window(*window, shape)
             : kernels::Window{shape[0], {}, {.input = pixels, .taps = pixels}};
  if (!image) return false;
  const auto covers = [](const kernels::WindowAxis& axis) {
    return axis.taps == axis.input && axis.pad_begin == 0 && axis.pad_end == 0;
  };
  const bool global = covers(image->y) && covers(image->x);
  if (global && pixels > kernels::kMaxGlobalPixels) return false;
  const kernels::QuantizedAverage average{*image,
                                          shape[1],
                                          counts_padding,
                                          global,
                                          params_at(stage, node, 1, x),
                                          params_at(stage, node, 3, node.output())};
  stage.add({runtime::AverageQuantized{average},
             {stage.read(x, Layout::kChannelsLast)},
             {stage.new_result(Layout::kChannelsLast)}});
  return true;
}

Lowering on_any_type(std::vector<const Value*> operands, Bind bind) {
  return {.operands = std::move(operands), .bind = std::move(bind), .any_type = true};
}

std::optional<Lowering> lower_table(const Operands& op, const Context& /*context*/) {
  const Node* node = &op.node();
  return on_any_type({node->input(0)}, [=](StageBuilder& stage) { return bind_table(stage, *node); });
}

std::optional<Lowering> lower_binary(const Operands& op, const Context& /*context*/) {
  const Node* node = &op.node();
  return on_any_type({node->input(0), node->input(3)},
                     [=](StageBuilder& stage) { return bind_binary(stage, *node); });
}

std::optional<Lowering> lower_quantized_concat(const Operands& op, const Context& /*context*/) {
  const Node* node = &op.node();
  std::vector<const Value*> parts;
  for (size_t at = 2; at < node->inputs().size(); at += 3) parts.push_back(node->input(at));
  const int64_t axis = op.integer("axis");
  return on_any_type(parts, [=](StageBuilder& stage) { return bind_concat(stage, *node, axis); });
}

std::optional<Lowering> lower_average(const Operands& op, const Context& /*context*/) {
  if (op.flag("channels_last")) return std::nullopt;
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
