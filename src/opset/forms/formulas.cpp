// Arithmetic and reductions in terms of their close relatives.

#include <algorithm>
#include <cmath>

#include "ir/op_types.h"
#include "opset/forms/forms.h"
#include "opset/forms/reshaping.h"
#include "opset/shared/elementwise.h"

namespace nnferry::opset {
namespace {

bool is_one_constant(const Value* value) { return value->fact.constant && value->fact.constant->size() == 1; }

Term float_operand(Rewrite& r, size_t position) {
  only_if(is_float(r.input(position).dtype()));
  return r.input(position);
}

}  // namespace

// (x * c) * y as (x * y) * c.
Values with_factor_last(Rewrite& r) {
  for (const size_t side : {0, 1}) {
    const Node* inner = r.node().input(side)->producer();
    const Term other = r.input(1 - side);
    if (inner == nullptr || !inner->is("Mul") || other.fact().constant) continue;
    for (const size_t factor : {1, 0}) {
      if (is_one_constant(inner->input(factor)))
        return {r.term(inner->input(1 - factor)) * other * r.term(inner->input(factor))};
    }
  }
  unsupported("neither operand has a constant factor");
}

// MatMul(a * c, b * d) as MatMul(a, b) * (c * d). In 16 bits, the factors may be what prevents an overflow.
Values product_scaled_last(Rewrite& r) {
  only_if(bit_width(float_operand(r, 0).dtype()) >= 32);
  Values operands = inputs_of(r.node());
  double factor = 1;
  for (Value*& operand : operands) {
    const Node* scaling = operand->producer();
    if (scaling == nullptr || !scaling->is("Mul") || !is_one_constant(scaling->input(1))) continue;
    if (Builder::rank(scaling->input(0)) != Builder::rank(operand)) continue;
    factor *= scaling->input(1)->fact.constant->item<double>();
    operand = scaling->input(0);
  }
  only_if(factor != 1 && std::isnormal(static_cast<float>(factor)));
  return {r.term(r.repeat(r.node(), operands).front()) * factor};
}

// A product with 1 separates the node from its users.
Values followed_by_one(Rewrite& r) {
  only_if(r.wants(0) && is_float(Builder::dtype(r.node().output())));
  Values outputs = r.repeat(r.node(), inputs_of(r.node()));
  outputs[0] = r.term(outputs[0]) * 1;
  return outputs;
}

Values division_as_product(Rewrite& r) {
  const Term a = float_operand(r, 0), b = r.input(1);
  if (b.fact().constant) {
    const Term inverse = 1 / b;
    only_if(inverse.fact().constant && bit_width(b.dtype()) >= 32);
    only_if(
        std::ranges::all_of(inverse.fact().constant->as<float>(), [](float x) { return std::isnormal(x); }));
    return {a * inverse};
  }
  only_if(a.fact().constant.has_value());
  return {(r.target().has("Reciprocal") ? b.apply("Reciprocal") : binary("Pow", b, -1)) * a};
}

Values extreme_as_clip(Rewrite& r) {
  only_if(r.node().inputs().size() == 2);
  const size_t side = is_one_constant(r.input(1)) ? 0 : 1;
  const Term x = float_operand(r, side), limit = r.input(1 - side);
  only_if(is_one_constant(limit) && limit.rank() <= x.rank());
  const auto bound = limit.fact().constant->item<double>();
  only_if(!std::isnan(bound));
  if (r.node().is("Min")) return {clipped(x, -kInfinity, bound)};
  return {bound == 0 && r.target().has("Relu") ? x.apply("Relu") : clipped(x, bound, kInfinity)};
}

// With the Clip first, the factor cannot merge into the weights before it, which would change their rounding.
Values hard_sigmoid_clipped_first(Rewrite& r) {
  const double alpha = r.real("alpha"), beta = r.real("beta");
  only_if(alpha > 0);
  return {(clipped(r.input(0), -beta / alpha, (1 - beta) / alpha) + beta / alpha) * alpha};
}

Values root_as_power(Rewrite& r) { return {binary("Pow", r.input(0), 0.5)}; }

Values floor_by_ceiling(Rewrite& r) { return {-(-r.input(0)).apply("Ceil")}; }

Values tanh_by_sigmoid(Rewrite& r) {
  const Term x = r.input(0);
  return {((widened(x) * 2).apply("Sigmoid") * 2 - 1).cast(x.dtype())};
}

Values nan_by_equality(Rewrite& r) { return {negation(equals(r.input(0), r.input(0)))}; }

Values reduction_keeping_axes(Rewrite& r) {
  const Ints axes = axes_of_reduction(r);
  only_if(!r.flag("keepdims"));
  return {r.input(0).reduce(r.node().op_type, axes).squeeze(axes)};
}

Values reduction_by_single_axes(Rewrite& r) {
  const Ints axes = axes_of_reduction(r);
  only_if(axes.size() > 1 &&
          is_any_of(r.node(), {"ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum"}));
  Term x = r.node().is("ReduceMean") ? float_operand(r, 0) : r.input(0);
  for (const int64_t axis : axes) x = x.reduce(r.node().op_type, {axis});
  return {r.flag("keepdims") ? x : x.squeeze(axes)};
}

Values mean_as_pooling(Rewrite& r) {
  const Term x = float_operand(r, 0);
  const Ints axes = axes_of_reduction(r);
  only_if(x.rank() > 2 && axes == iota(x.rank() - 2, 2));
  const Term means = x.apply("GlobalAveragePool");
  return {r.flag("keepdims") ? means : means.squeeze(axes)};
}

Values sum_by_mean(Rewrite& r) {
  const Term x = float_operand(r, 0);
  const Ints axes = axes_of_reduction(r);
  double count = 1;
  for (const int64_t axis : axes) count *= static_cast<double>(x.fixed_size(axis));
  only_if(count > 0);
  return {x.reduce("ReduceMean", axes, r.flag("keepdims")) * count};
}

}  // namespace nnferry::opset
