// Arithmetic on quantized values, and on the results of an integer product. It joins that product if it can.

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/lowering/activation.h"
#include "engine/lowering/quant/integer_layer.h"
#include "engine/lowering/quant/quant_params.h"
#include "runtime/steps/movement/rearrange.h"
#include "runtime/steps/quant/quantized.h"

namespace nnferry::engine {
namespace {

using kernels::QuantizedBinary;
using runtime::CombineQuantized;
using runtime::MultiplyIntegers;
using Result = kernels::IntegerProduct::Result;

// The step that writes `own`, now with `other` as its residual. Null if it cannot read that.
runtime::Step* give_residual(StageBuilder& stage, const Value* own, const Value* other, Result result) {
  const Layout layout = stage.layout(own);
  if (stage.shape(own) != stage.shape(other) || stage.layout(other) != layout) return nullptr;
  if (!integer_writer(stage, own, result)) return nullptr;
  const runtime::Slot residual = stage.read(other, layout);
  runtime::Step* step = integer_writer(stage, own, result);
  if (!stage.is_newer(own, other) || step->reads[MultiplyIntegers::kResidual]) return nullptr;
  step->reads[MultiplyIntegers::kResidual] = residual;
  return step;
}

bool try_fuse_sum(StageBuilder& stage, const QuantizedBinary& pair, const Value* a, const Value* b) {
  const bool a_is_older = stage.is_newer(b, a);
  const auto [own, other] = a_is_older ? std::pair(b, a) : std::pair(a, b);
  runtime::Step* step = pair.multiplies ? nullptr : give_residual(stage, own, other, Result::kBytes);
  if (!step) return false;
  kernels::IntegerProduct& product = step->kernel.as<MultiplyIntegers>()->product;
  product.residual_sum = pair;
  // The order of the terms decides the last bit of com.microsoft's sum. The kernel is faster with its own
  // first.
  product.residual_is_a = a_is_older && pair.adds_zero_point_first;
  if (a_is_older && !product.residual_is_a) std::swap(product.residual_sum->a, product.residual_sum->b);
  stage.take_over(own);
  return true;
}

runtime::Slot copy_bytes(StageBuilder& stage, runtime::Slot from, const kernels::View& view) {
  const runtime::Slot copy = stage.scratch<uint8_t>(view.size());
  stage.add({runtime::Rearrange{{{view, 1}}}, {from}, {copy}});
  return copy;
}

// The operand as the kernel reads it. One operand may have a row for many rows of the result; any other is
// copied to the result's shape.
runtime::Slot broadcast_bytes(StageBuilder& stage, const Value* x, Layout layout, CombineQuantized& kernel,
                              CombineQuantized::Repeats which) {
  const Ints& shape = stage.result_shape();
  if (stage.shape(x) == shape) return stage.read(x, layout);
  const Ints order = memory_order(std::ssize(shape), layout);
  const Placement source = stage.locate(x).broadcast_to(shape).transposed(order);
  kernels::View view = source.view();
  const int64_t count = view.size();
  if (view.loops.size() == 1 && view.loops[0].stride == 0)
    view.loops = {{count / shape[order.back()], 0}, {shape[order.back()], 0}};
  const size_t depth = view.loops.size();
  if (kernel.repeats == CombineQuantized::Repeats::kNeither && depth >= 2 &&
      view.loops[depth - 2].stride == 0) {
    kernel.rows = view.loops[depth - 2].size;
    kernel.columns = view.loops[depth - 1].size;
    kernel.matrices = count / kernel.rows / kernel.columns;
    kernel.repeats = which;
    view.loops.erase(view.loops.end() - 2);
    view = kernels::View::joined({view.loops}, view.offset);
  }
  return view.is_dense() ? source.slot.advanced<uint8_t>(view.offset) : copy_bytes(stage, source.slot, view);
}

void add_combination(StageBuilder& stage, const QuantizedBinary& pair, const Value* a, const Value* b) {
  if (stage.shape(a) == stage.result_shape() && try_fuse_sum(stage, pair, a, b)) return;
  const Ints& shape = stage.result_shape();
  const Layout layout = stage.shape(a) == shape   ? stage.layout(a)
                        : stage.shape(b) == shape ? stage.layout(b)
                                                  : Layout::kPlain;
  CombineQuantized kernel{pair, 1, 1, element_count(shape), CombineQuantized::Repeats::kNeither};
  const runtime::Slot left = broadcast_bytes(stage, a, layout, kernel, CombineQuantized::Repeats::kA);
  const runtime::Slot right = broadcast_bytes(stage, b, layout, kernel, CombineQuantized::Repeats::kB);
  stage.add({kernel, {left, right}, {stage.new_result(layout)}});
}

OrDecline<Lowering> lower_linear_binary(const Operands& op, const Context& /*context*/) {
  const Node* node = &op.node();
  const Value* a = node->input(0);
  const Value* b = node->input(3);
  const auto bind = [=](StageBuilder& stage) -> BindResult {
    ParamsReader params(stage);
    const QuantizedBinary pair{node->op_type == "QLinearMul", params.at(*node, 1, a), params.at(*node, 4, b),
                               params.at(*node, 6, node->output()), true};
    if (params.declined()) return *params.declined();
    add_combination(stage, pair, a, b);
    return kBound;
  };
  return Lowering{.operands = {a, b}, .bind = bind, .any_type = true};
}

// Whether combining the scales loses no more than the last bits.
bool has_like_scales(const QuantizedBinary& pair) {
  constexpr float kLargestRatio = 64;
  if (!std::ranges::all_of(std::array{pair.a.scale, pair.b.scale, pair.output.scale}, is_ordinary_scale))
    return false;
  if (pair.multiplies) return std::isnormal(pair.a.scale * pair.b.scale / pair.output.scale);
  return std::max(pair.a.scale, pair.b.scale) <= kLargestRatio * pair.output.scale;
}

void narrow_range(kernels::QuantParams& params, const kernels::Activation& clip) {
  const auto quantized = [before = params](float bound) {
    return std::clamp(std::nearbyint(bound / before.scale) + before.zero_point, before.lowest,
                      before.highest);
  };
  params.lowest = quantized(std::min(clip.low, clip.high));
  params.highest = quantized(clip.high);
}

// As in x * sigmoid(x), which one table computes.
bool is_computed_from(const StageBuilder& stage, const Value* value, const Value* source) {
  const Expression* expression = stage.expression(value);
  return value == source || (expression && std::ranges::count(expression->inputs, source) > 0);
}

// Two DequantizeLinear, Add or Mul, perhaps Relu or Clip, and QuantizeLinear.
OrDecline<Lowering> lower_dequantized_binary(const Operands& op, const Context& context) {
  const Node* node = &op.node();
  const Node* left = fusable_dequantize(node->input(0), context);
  const Node* right = fusable_dequantize(node->input(1), context);
  if (!left || !right) return not_applicable();
  const Value* a = left->input(0);
  const Value* b = right->input(0);
  Lowering lowering{.operands = {a, b}, .folded = {left, right}, .any_type = true};
  std::optional<kernels::Activation> clip;
  const Value* value = node->output();
  if (const Node* user = context.unclaimed_user(value); user && (user->is("Relu") || user->is("Clip"))) {
    const OrDecline<kernels::Activation> activation = activation_of(context.operands_of(*user));
    if (!activation) return not_applicable();
    clip = *activation;
    value = user->output();
    lowering.folded.push_back(user);
  }
  const Node* quantize = fusable_quantize(value, context);
  if (!quantize) return not_applicable();
  lowering.folded.push_back(quantize);
  lowering.bind = [=](StageBuilder& stage) -> BindResult {
    if (is_computed_from(stage, a, b) || is_computed_from(stage, b, a) || stage.dtype(value) != DType::kFloat)
      return not_applicable();
    ParamsReader params(stage);
    QuantizedBinary pair{node->is("Mul"), params.at(*left, 1, a), params.at(*right, 1, b),
                         params.at(*quantize, 1, quantize->output())};
    if (params.declined() || !has_like_scales(pair)) return not_applicable();
    if (clip) narrow_range(pair.output, *clip);
    add_combination(stage, pair, a, b);
    return kBound;
  };
  return lowering;
}

// The floats of an integer product, plus dequantized values.
OrDecline<Lowering> lower_dequantized_addend(const Operands& op, const Context& /*context*/) {
  const Value* a = op.node().input(0);
  const Value* b = op.node().input(1);
  const auto bind = [=](StageBuilder& stage) -> BindResult {
    const auto [own, other] = stage.expression(a) ? std::pair(b, a) : std::pair(a, b);
    const Expression* addend = stage.expression(other);
    if (!addend || addend->instructions.size() != 1 ||
        addend->instructions[0].op != kernels::Formula::Op::kDequantize)
      return not_applicable();
    const runtime::Step* writer = integer_writer(stage, own, Result::kFloats);
    if (!writer || writer->epilogue.addend ||
        writer->epilogue.activation.kind != kernels::Activation::Kind::kNone)
      return not_applicable();
    runtime::Step* step = give_residual(stage, own, addend->inputs.front(), Result::kFloats);
    if (!step) return not_applicable();
    step->kernel.as<MultiplyIntegers>()->product.dequantized_addend = addend->instructions[0].params;
    stage.take_over(own);
    return kBound;
  };
  return Lowering{{a, b}, bind};
}

// The scores of attention are divided by a number, and get a mask with a value for each key.
OrDecline<Lowering> lower_score_divisor(const Operands& op, const Context& context) {
  const Value* x = op.node().input(0);
  const Value* number = op.node().input(1);
  const Tensor* divisor = context.find_deferred(number) ? nullptr : context.find_floats(number);
  if (!divisor || divisor->size() != 1 || !is_ordinary_scale(divisor->item<float>())) return not_applicable();
  const auto bind = [=, factor = 1 / divisor->item<double>()](StageBuilder& stage) -> BindResult {
    if (stage.shape(x) != stage.result_shape() || !integer_writer(stage, x, Result::kFloats))
      return not_applicable();
    const Weights scale = weights_of({&factor, 1}, channel_count(stage.shape(x), stage.layout(x)));
    if (!stage.try_fuse(x, stage.layout(x), {.scale = stage.constant(scale)})) return not_applicable();
    return kBound;
  };
  return Lowering{{x}, bind};
}

OrDecline<Lowering> lower_score_mask(const Operands& op, const Context& context) {
  const Value* x = op.node().input(0);
  const Value* mask = op.node().input(1);
  if (context.contains(mask) || op.version() < 7) return not_applicable();
  const auto bind = [=](StageBuilder& stage) -> BindResult {
    const Ints& shape = stage.shape(mask);
    if (stage.shape(x) != stage.result_shape() || !integer_writer(stage, x, Result::kFloats))
      return not_applicable();
    if (shape.empty() || element_count(shape) != shape.back() || shape.back() != stage.shape(x).back())
      return not_applicable();
    const runtime::Slot row = stage.read(mask, stage.layout(mask));
    if (!stage.is_newer(x, mask) || !stage.try_fuse(x, Layout::kPlain, {.shift = row}))
      return not_applicable();
    return kBound;
  };
  return Lowering{{x, mask}, bind};
}

constexpr Rule kQuantizedArithmeticRules[] = {
    {"Add", lower_dequantized_addend},
    {"Add", lower_score_mask},
    {"Div", lower_score_divisor},
    {"QLinearAdd", lower_linear_binary, kMicrosoftDomain},
    {"QLinearMul", lower_linear_binary, kMicrosoftDomain},
};
constexpr Rule kQuantizedArithmeticPatterns[] = {{"Add", lower_dequantized_binary},
                                                 {"Mul", lower_dequantized_binary}};

}  // namespace

Family quantized_arithmetic_family() { return {kQuantizedArithmeticRules, kQuantizedArithmeticPatterns}; }

}  // namespace nnferry::engine
