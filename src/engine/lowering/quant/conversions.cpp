// QuantizeLinear, DequantizeLinear and DynamicQuantizeLinear. The first two are parts of expressions, unless
// the step before takes them over.

#include <algorithm>

#include "engine/lowering/expression_writer.h"
#include "engine/lowering/quant/integer_layer.h"
#include "engine/lowering/quant/quant_params.h"
#include "rewrite/affine.h"
#include "runtime/steps/elementwise/formula.h"
#include "runtime/steps/quant/quantized.h"

namespace nnferry::engine {
namespace {

using kernels::Formula;
using runtime::MultiplyIntegers;

bool has_ordinary_scales(const Tensor* tensor) {
  return tensor && tensor->dtype() == DType::kFloat &&
         std::ranges::all_of(tensor->as<float>(), is_ordinary_scale);
}

// x = source * multipliers, which SmoothQuant leaves before a QuantizeLinear.
struct Multiplied {
  const Value* source;
  const Value* multipliers = nullptr;

  static Multiplied of(const StageBuilder& stage, const Value* x) {
    const Expression* product = stage.expression(x);
    if (!product || product->instructions.size() != 1 || product->inputs.size() != 2 ||
        product->instructions.front().op != Formula::Op::kMultiply) {
      return {x};
    }
    const size_t constant = stage.known(product->inputs[0]) ? 0 : 1;
    const Value* source = product->inputs[1 - constant];
    const Tensor* factors = stage.known(product->inputs[constant]);
    if (!has_ordinary_scales(factors) || stage.shape(source) != stage.shape(x)) return {x};
    const int64_t rank = std::ssize(stage.shape(x));
    const Layout layout = stage.layout(source);
    const auto placement = ChannelPlacement::of(*factors);
    if (!placement ||
        !placement->fits(rank, channel_axis(rank, layout), channel_count(stage.shape(x), layout)))
      return {x};
    return {source, product->inputs[constant]};
  }
};

struct Conversion {
  const Node* node;
  int64_t axis;

  bool quantizes() const { return is_quantize(node); }
  const Value* scale() const { return node->input(1); }
  const Value* zero_point() const { return node->input(2); }
  const Value* quantized() const { return quantizes() ? node->output() : node->input(0); }

  BindResult operator()(StageBuilder& stage) const {
    for (const Value* real : {quantizes() ? node->input(0) : node->output(), node->input(1)}) {
      if (stage.dtype(real) != DType::kFloat) return unsupported_type(stage.dtype(real));
    }
    if (!quantizes() && stage.dtype(quantized()) == DType::kInt32 && !has_offset(stage))
      return bind_with_tensors(stage);
    if (const auto why = check_byte_type(stage.dtype(quantized()))) return *why;
    if (quantizes() && try_fuse_into_product(stage)) return kBound;
    ParamsReader reader(stage);
    const kernels::QuantParams params = reader.at(*node, 1, quantized());
    if (reader.declined()) return bind_with_tensors(stage);
    const Value* x = node->input(0);
    runtime::Step* step = quantizes() ? stage.sole_writer(x, stage.layout(x)) : nullptr;
    if (step && try_quantize_rows(*step, params)) {
      stage.take_over(x);
      return kBound;
    }
    ExpressionWriter writer(stage, *node);
    writer.finish(writer.with_params(quantizes() ? Formula::Op::kQuantize : Formula::Op::kDequantize,
                                     writer.input(0), params));
    return kBound;
  }

  // Floats cannot subtract a zero point from an int32 exactly.
  bool has_offset(const StageBuilder& stage) const {
    const Tensor* known = zero_point() ? stage.known(zero_point()) : nullptr;
    return zero_point() &&
           (!known || std::ranges::any_of(known->as<int64_t>(), [](int64_t n) { return n != 0; }));
  }

  bool try_fuse_into_product(StageBuilder& stage) const {
    if (!has_ordinary_scales(stage.known(scale())) || (zero_point() && !stage.known(zero_point())))
      return false;
    const auto [x, multipliers] = Multiplied::of(stage, node->input(0));
    const int64_t rank = std::ssize(stage.shape(x));
    const bool is_per_axis = stage.known(scale())->size() > 1;
    if (is_per_axis && normalize_axis(axis, rank) != channel_axis(rank, stage.layout(x))) return false;
    runtime::Step* step = integer_writer(stage, x, kernels::IntegerProduct::Result::kFloats);
    if (!step) return false;
    set_parameter(stage, *step, MultiplyIntegers::kMultipliers, multipliers);
    quantize_results(stage, *step, scale(), zero_point());
    stage.take_over(x);
    return true;
  }

  // For parameters along an axis, and those that are computed in the run.
  BindResult bind_with_tensors(StageBuilder& stage) const {
    using enum Formula::Op;
    const Value* x = node->input(0);
    const Ints& shape = stage.shape(x);
    const Layout layout = stage.layout(x);
    const int64_t count = element_count(shape);
    Ints spread(shape.size(), 1);
    if (const int64_t size = element_count(stage.shape(scale())); size > 1)
      spread[normalize_axis(axis, std::ssize(shape))] = size;
    const Ints order = memory_order(std::ssize(shape), layout);
    const kernels::View along =
        Placement::dense({}, spread, order).broadcast_to(shape).transposed(order).view();

    const Formula::Type bytes = formula_type(stage.dtype(quantized())).value();
    Formula formula{
        {{kernels::View::dense(count), formula_type(stage.dtype(x)).value()}, {along}, {along, bytes}}};
    enum { kX, kScales, kZeroPoints, kFirst, kSecond, kThird };
    if (quantizes()) {
      const kernels::QuantParams rounding{.lowest = -UINT8_MAX};
      formula.instructions = {
          {kDivide, kX, kScales},
          {.op = kQuantize, .a = kFirst, .params = rounding},
          {kAdd, kSecond, kZeroPoints},
          {.op = kQuantize, .a = kThird, .params = unit_params(stage.dtype(quantized()))}};
      formula.output = Formula::Output::kByte;
    } else {
      formula.instructions = {{kSubtract, kX, kZeroPoints}, {kMultiply, kFirst, kScales}};
    }
    const runtime::Slot zero_points = zero_point()
                                          ? stage.read(zero_point())
                                          : stage.constant(Tensor::zeros(stage.dtype(quantized()), spread));
    stage.add({runtime::Evaluate{formula, count},
               {stage.read(x, layout), stage.read(scale()), zero_points},
               {stage.new_result(layout)}});
    return kBound;
  }
};

OrDecline<Lowering> lower_conversion(const Operands& op, const Context& /*context*/) {
  for (const char* attribute : {"precision", "block_size"}) {
    if (op.integer(attribute, 0) != 0) return decline("'{}' is not supported", attribute);
  }
  const Node& node = op.node();
  Lowering lowering{.operands = {node.inputs().begin(), node.inputs().end()},
                    .bind = Conversion{&node, op.integer("axis", 1)},
                    .any_type = true};
  std::erase(lowering.operands, nullptr);
  return lowering;
}

// Integers of other widths than a byte are supported where they are dequantized at once, and so never stored.
OrDecline<Lowering> lower_quantize_and_back(const Operands& op, const Context& context) {
  const Node* node = &op.node();
  const Value* quantized = node->output();
  const Node* user = context.unclaimed_user(quantized);
  if (!is_dequantize(user) || user->input(0) != quantized || op.integer("precision", 0) != 0)
    return not_applicable();
  const DType type = op.has_input(2) ? op.dtype(2) : dtype_from_code(op.integer("output_dtype", 0));
  if (type == DType::kUnknown || !check_byte_type(type)) return not_applicable();
  const auto bind = [=](StageBuilder& stage) -> BindResult {
    ParamsReader reader(stage);
    const kernels::QuantParams to_integer = reader.wide_at(*node, 1, quantized);
    const kernels::QuantParams to_float = reader.wide_at(*user, 1, quantized);
    if (reader.declined()) return *reader.declined();
    ExpressionWriter writer(stage, *node);
    const int integers = writer.with_params(Formula::Op::kQuantize, writer.input(0), to_integer);
    writer.finish(writer.with_params(Formula::Op::kDequantize, integers, to_float));
    return kBound;
  };
  return Lowering{{node->input(0)}, bind, {user}};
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

constexpr Rule kConversionsRules[] = {
    {"DequantizeLinear", lower_conversion},
    {"DynamicQuantizeLinear", lower_dynamic_quantize},
    {"QuantizeLinear", lower_quantize_and_back},
    {"QuantizeLinear", lower_conversion},
    {"DequantizeLinear", lower_conversion, kMicrosoftDomain},
    {"QuantizeLinear", lower_conversion, kMicrosoftDomain},
};

}  // namespace

Family conversions_family() { return {kConversionsRules}; }

}  // namespace nnferry::engine
