// Element-wise operators with any broadcast. Each adds its instructions to those of the operands that only it
// uses, so that a chain or tree of them becomes one step.

#include <algorithm>
#include <cmath>
#include <functional>

#include "engine/bind/stage_builder.h"
#include "engine/lowering/activation.h"
#include "engine/lowering/expression_writer.h"

namespace nnferry::engine {
namespace {

using kernels::Activation;
using kernels::Formula;
using enum Formula::Op;

using Writer = ExpressionWriter;

bool is_exact(DType type) {
  return type == DType::kFloat || type == DType::kBool || type == DType::kUint8 || type == DType::kInt8;
}

// Rounding an integer to a float does not change how it compares with one of these.
bool is_small_constant(const Tensor* tensor) {
  return tensor &&
         std::ranges::all_of(tensor->as<float>(), [](float value) { return std::abs(value) < 0x1p24F; });
}

// Declines unless computing in float gives the node's exact result.
std::optional<Decline> check_fits_float(const StageBuilder& stage,
                                        const std::vector<const Value*>& operands) {
  const DType result = stage.dtype(stage.result());
  if (result != DType::kFloat && result != DType::kBool) {
    const DType input = stage.dtype(operands.front());
    const bool is_cast = operands.size() == 1 && input != result;
    return is_cast ? decline("{} to {} is not supported", input, result) : unsupported_type(result);
  }
  std::optional<DType> rounded;  // the type of an operand that float cannot hold exactly
  bool has_small_constant = false;
  for (const Value* x : operands) {
    const DType type = stage.dtype(x);
    if (!formula_type(type)) return unsupported_type(type);
    if (is_exact(type)) continue;
    rounded = type;
    has_small_constant = has_small_constant || is_small_constant(stage.known(x));
  }
  if (rounded && operands.size() > 1 && !has_small_constant) return unsupported_type(*rounded);
  return std::nullopt;
}

Lowering operator_formula(const Operands& op, size_t operand_count, std::function<int(Writer&)> write) {
  const Node* node = &op.node();
  const std::vector<const Value*> operands(node->inputs().begin(), node->inputs().begin() + operand_count);
  const auto bind = [=](StageBuilder& stage) -> BindResult {
    if (const auto why = check_fits_float(stage, operands)) return *why;
    Writer writer(stage, *node);
    writer.finish(write(writer));
    return kBound;
  };
  return {.operands = operands, .bind = bind, .any_type = true};
}

template <Formula::Op kOp>
OrDecline<Lowering> unary(const Operands& op, const Context& /*context*/) {
  return operator_formula(op, 1, [](Writer& w) { return w.emit(kOp, w.input(0)); });
}

template <Formula::Op kOp>
OrDecline<Lowering> with_alpha(const Operands& op, const Context& /*context*/) {
  return operator_formula(
      op, 1, [alpha = op.real("alpha")](Writer& w) { return w.with_constant(kOp, w.input(0), alpha); });
}

// Before version 7, an operand could be aligned with other axes than the last.
std::optional<Decline> check_broadcasting(const Operands& op) {
  if (op.version() >= 7 || !(op.has("axis") || op.node().is("PRelu"))) return std::nullopt;
  return decline("the broadcasting of opsets before 7 is not supported");
}

// Combines all inputs from left to right.
template <Formula::Op kOp, bool kSwapped = false>
OrDecline<Lowering> binary(const Operands& op, const Context& /*context*/) {
  constexpr size_t kMaxInputs = 12;
  if (op.input_count() > kMaxInputs)
    return decline("it has {} inputs, more than {}", op.input_count(), kMaxInputs);
  if (const auto why = check_broadcasting(op)) return *why;
  return operator_formula(op, op.input_count(), [](Writer& w) {
    int total = w.input(0);
    for (size_t position = 1; position < w.node().inputs().size(); ++position) {
      const int next = w.input(position);
      total = kSwapped ? w.emit(kOp, next, total) : w.emit(kOp, total, next);
    }
    return total;
  });
}

OrDecline<Lowering> lower_activation(const Operands& op, const Context& /*context*/) {
  const OrDecline<Activation> activation = activation_of(op);
  if (!activation) return activation.why();
  return operator_formula(op, 1, [=](Writer& w) { return w.activate(w.input(0), *activation); });
}

OrDecline<Lowering> lower_pow(const Operands& op, const Context& /*context*/) {
  if (const auto why = check_broadcasting(op)) return *why;
  return operator_formula(op, 2, [](Writer& w) {
    const Tensor* known = w.stage().known(w.node().input(1));
    const double exponent = known && known->size() == 1 ? known->item<double>() : 0;
    const int x = w.input(0);
    if (exponent == 1) return x;
    if (exponent == 2) return w.emit(kMultiply, x, x);
    if (exponent == 3) return w.emit(kMultiply, w.emit(kMultiply, x, x), x);
    if (exponent == -1) return w.emit(kReciprocal, x);
    if (exponent == 0.5) return w.emit(kHalfPower, x);
    if (exponent == -0.5) return w.emit(kReciprocal, w.emit(kHalfPower, x));
    return w.emit(kPower, x, w.input(1));
  });
}

OrDecline<Lowering> lower_where(const Operands& op, const Context& /*context*/) {
  return operator_formula(op, 3, [](Writer& w) {
    const int condition = w.input(0);
    const int chosen = w.input(1);
    return w.emit(kWhere, condition, chosen, w.input(2));
  });
}

OrDecline<Lowering> lower_cast(const Operands& op, const Context& /*context*/) {
  Lowering lowering = operator_formula(op, 1, [](Writer& w) {
    return w.stage().dtype(w.node().output()) == DType::kBool ? w.emit(kIsTrue, w.input(0)) : w.input(0);
  });
  lowering.bind = [x = op.node().input(0), convert = lowering.bind](StageBuilder& stage) -> BindResult {
    if (stage.dtype(x) != stage.dtype(stage.result()) || stage.expression(x)) return convert(stage);
    stage.place_view(stage.result(), stage.locate(x));
    return kBound;
  };
  return lowering;
}

OrDecline<Lowering> lower_mish(const Operands& op, const Context& /*context*/) {
  return operator_formula(op, 1, [](Writer& w) {
    const int x = w.input(0);
    return w.emit(kMultiply, x, w.activate(w.emit(kSoftplus, x), {Activation::Kind::kTanh}));
  });
}

OrDecline<Lowering> lower_selu(const Operands& op, const Context& /*context*/) {
  return operator_formula(op, 1, [alpha = op.real("alpha"), gamma = op.real("gamma")](Writer& w) {
    return w.with_constant(kScale, w.with_constant(kElu, w.input(0), alpha), gamma);
  });
}

OrDecline<Lowering> lower_affine(const Operands& op, const Context& /*context*/) {
  return operator_formula(op, 1, [alpha = op.real("alpha"), beta = op.real("beta")](Writer& w) {
    return w.with_constant(kShift, w.with_constant(kScale, w.input(0), alpha), beta);
  });
}

constexpr Rule kFormulasRules[] = {
    {"", lower_activation},
    {"Abs", unary<kAbs>},
    {"Acos", unary<kAcos>},
    {"Add", binary<kAdd>},
    {"Affine", lower_affine},
    {"And", binary<kMin>},
    {"Asin", unary<kAsin>},
    {"Atan", unary<kAtan>},
    {"Cast", lower_cast},
    {"Ceil", unary<kCeil>},
    {"Cos", unary<kCos>},
    {"Div", binary<kDivide>},
    {"Elu", with_alpha<kElu>},
    {"Equal", binary<kEqual>},
    {"Erf", unary<kErf>},
    {"Exp", unary<kExp>},
    {"Floor", unary<kFloor>},
    {"Greater", binary<kLess, true>},
    {"GreaterOrEqual", binary<kLessOrEqual, true>},
    {"IsNaN", unary<kIsNan>},
    {"LeakyRelu", with_alpha<kLeaky>},
    {"Less", binary<kLess>},
    {"LessOrEqual", binary<kLessOrEqual>},
    {"Log", unary<kLog>},
    {"Max", binary<kMax>},
    {"Min", binary<kMin>},
    {"Mish", lower_mish},
    {"Mul", binary<kMultiply>},
    {"Neg", unary<kNegate>},
    {"Not", unary<kNot>},
    {"Or", binary<kMax>},
    {"Pow", lower_pow},
    {"PRelu", binary<kPrelu>},
    {"Reciprocal", unary<kReciprocal>},
    {"Round", unary<kRound>},
    {"Selu", lower_selu},
    {"Sign", unary<kSign>},
    {"Sin", unary<kSin>},
    {"Softplus", unary<kSoftplus>},
    {"Softsign", unary<kSoftsign>},
    {"Sqrt", unary<kSqrt>},
    {"Sub", binary<kSubtract>},
    {"Sum", binary<kAdd>},
    {"Tan", unary<kTan>},
    {"Where", lower_where},
    {"Xor", binary<kUnequal>},
};

}  // namespace

Family formulas_family() { return {kFormulasRules}; }

}  // namespace nnferry::engine
