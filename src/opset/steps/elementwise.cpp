// Arithmetic, comparisons, activations and matrix products.

#include <algorithm>
#include <cmath>
#include <limits>

#include "opset/rules.h"
#include "opset/steps/common.h"

namespace nnferry::opset {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

constexpr Step without_consumed_inputs(std::string_view op) { return {op, 6, drop_consumed_inputs}; }

// Before version 7, `axis` says where the axes of the second input begin among those of the first.
void align_to_last_axis(Rewrite& r) {
  if (r.flag("broadcast") && r.has("axis") && product(r.input(1).shape()) != 1) {
    const Term a = r.input(0), b = r.input(1);
    Ints added;
    for (int64_t axis = normalize_axis(r.integer("axis"), a.rank()) + b.rank(); axis < a.rank(); ++axis)
      added.push_back(b.rank() + std::ssize(added));
    r.set_inputs({a, b.unsqueeze(added)});
  }
  r.drop("axis");
  r.drop("broadcast");
}

// Before version 7, a vector of slopes has one slope per channel.
void align_slope_to_channels(Rewrite& r) {
  const Term x = r.input(0), slope = r.input(1);
  if (slope.rank() != 1 || slope.dim(0) == 1 || x.rank() <= 2) return;
  Ints added = iota(x.rank() - 1);
  added.erase(added.begin());
  r.set_inputs({x, slope.unsqueeze(added)});
}

bool inputs_have_one_shape(Rewrite& r) {
  const auto is_like_first = [&](const Value* input) {
    return input->fact.shape && input->fact.shape == r.input(0).fact().shape;
  };
  return r.node().inputs().size() == 1 || std::ranges::all_of(r.node().inputs(), is_like_first);
}

void forbid_broadcasting(Rewrite& r) {
  if (!inputs_have_one_shape(r)) unsupported("{} does not broadcast before opset 8", r.node().op_type);
}

// The specification allows doubles here but runtimes often lack them, so the step refuses and the
// decomposition is used.
void avoid_doubles(Rewrite& r) {
  if (r.input(0).fact().dtype == DType::kDouble)
    unsupported("runtimes have no {} of doubles at opset {}", r.node().op_type, r.target().opset);
}

// Max or Min of a float tensor and a constant scalar, as a Clip.
std::optional<Term> as_clip(Rewrite& r) {
  if (r.node().inputs().size() != 2 || r.input(0).dtype() != DType::kFloat || !r.target().has("Clip"))
    return std::nullopt;
  for (const size_t position : {0, 1}) {
    const Term x = r.input(position);
    const std::optional<Tensor>& bound = r.input(1 - position).fact().constant;
    if (!bound || bound->rank() != 0 || std::isnan(bound->item<double>())) continue;
    const double limit = bound->item<double>();
    return r.node().is("Max") ? x.apply("Clip", {x.like(limit), x.like(kInfinity)})
                              : x.apply("Clip", {x.like(-kInfinity), x.like(limit)});
  }
  return std::nullopt;
}

void expand_to_one_shape(Rewrite& r) {
  avoid_doubles(r);
  if (inputs_have_one_shape(r)) return;
  if (const std::optional<Term> clipped = as_clip(r)) {
    r.replace_with({*clipped});
    return;
  }
  const std::optional<Shape>& shape = r.node().output(0)->fact.shape;
  Values expanded;
  for (Value* input : r.node().inputs()) {
    Term x = r.term(input);
    for (Value* other : r.node().inputs()) {
      if (other != input && (!shape || x.fact().shape != shape))
        x = x.apply("Expand", {r.term(other).sizes()});
    }
    expanded.push_back(x);
  }
  r.set_inputs(std::move(expanded));
}

// Before version 11, the default bounds are float32's limits for every type.
void bounds_to_inputs(Rewrite& r) {
  const Term x = r.input(0);
  for (const std::string_view name : {"min", "max"}) {
    if (r.has(name) || x.dtype() != DType::kFloat) r.set_input(name, x.like(r.real(name)));
    r.drop(name);
  }
}

void bounds_to_attributes(Rewrite& r) {
  constexpr double kLargestHalf = 65504;
  if (r.input(0).fact().dtype == DType::kDouble)
    unsupported("the bounds are float32 numbers before opset 11");
  if (r.input(0).fact().dtype == DType::kFloat16) {
    r.set({"min", -kLargestHalf});
    r.set({"max", kLargestHalf});
  }
  r.input_to_attribute("min");
  r.input_to_attribute("max");
  if (r.has("min") && r.has("max") && r.real("min") > r.real("max")) r.set({"min", r.real("max")});
}

bool converts_exactly(Term x, DType to) {
  if (const std::optional<Tensor>& value = x.fact().constant)
    return value->cast(to).cast(x.dtype()).bytes() == value->bytes();
  return bit_width(x.dtype()) < bit_width(to);
}

// Before version 12, base and exponent are floats of one type.
void power_in_one_type(Rewrite& r) {
  const Term base = r.input(0), exponent = r.input(1);
  if (is_float(base.dtype()) && base.dtype() == exponent.dtype()) return;
  if (base.dtype() == DType::kInt64 && is_integer(exponent.dtype()))
    unsupported("Pow takes no integers before opset 12, and no float holds every int64");
  const bool keeps_type = is_float(base.dtype()) && converts_exactly(exponent, base.dtype());
  const DType common = keeps_type ? base.dtype() : DType::kDouble;
  r.set_inputs({base.cast(common), exponent.cast(common)});
  r.replace_with({r.term(r.stepped()[0]).cast(base.dtype())});
}

void add_zero_bias(Rewrite& r) {
  if (r.has("C")) return;
  r.set_input("C", r.input(0).like(0).unsqueeze({0}));
  r.drop("beta");
}

void require_matrix(Rewrite& r) {
  if (r.input(0).rank() != 2) unsupported("'A' must be a matrix before opset 29");
}

void require_old_modulus(Rewrite& r) {
  if (!r.flag("fmod") && is_float(r.input(0).dtype())) unsupported("floats need fmod=1 before opset 28");
}

void require_shift_within_width(Rewrite& r) {
  const int width = bit_width(r.input(0).dtype());
  if (std::ranges::any_of(r.integers("Y"), [&](int64_t amount) { return amount < 0 || amount >= width; }))
    unsupported("a shift by {} bits or more is undefined before opset 28", width);
}

void drop_broadcast(Rewrite& r) { r.drop("broadcast"); }

constexpr Step kElementwiseSteps[] = {
    without_consumed_inputs("Abs"),
    without_consumed_inputs("Add"),
    without_consumed_inputs("Ceil"),
    without_consumed_inputs("Clip"),
    without_consumed_inputs("Div"),
    without_consumed_inputs("Elu"),
    without_consumed_inputs("Exp"),
    without_consumed_inputs("Floor"),
    without_consumed_inputs("HardSigmoid"),
    without_consumed_inputs("LeakyRelu"),
    without_consumed_inputs("Log"),
    without_consumed_inputs("Max"),
    without_consumed_inputs("Mean"),
    without_consumed_inputs("Min"),
    without_consumed_inputs("Mul"),
    without_consumed_inputs("Neg"),
    without_consumed_inputs("PRelu"),
    without_consumed_inputs("Reciprocal"),
    without_consumed_inputs("Relu"),
    without_consumed_inputs("Selu"),
    without_consumed_inputs("Sigmoid"),
    without_consumed_inputs("Sqrt"),
    without_consumed_inputs("Sub"),
    without_consumed_inputs("Sum"),
    without_consumed_inputs("Tanh"),

    {"Add", 7, align_to_last_axis},
    {"And", 7, align_to_last_axis},
    {"Div", 7, align_to_last_axis},
    {"Equal", 7, align_to_last_axis},
    {"Greater", 7, align_to_last_axis},
    {"Less", 7, align_to_last_axis},
    {"Mul", 7, align_to_last_axis},
    {"Or", 7, align_to_last_axis},
    {"Pow", 7, align_to_last_axis},
    {"Sub", 7, align_to_last_axis},
    {"Xor", 7, align_to_last_axis},

    retyped("Abs", 13),
    retyped("Add", 14),
    {"BitShift", 28, nullptr, require_shift_within_width},
    retyped("Ceil", 13),
    {"Clip", 11, bounds_to_inputs, bounds_to_attributes},
    {"Clip", 12, nullptr, avoid_doubles},
    retyped("Clip", 13),
    retyped("Div", 14),
    retyped("Equal", 11),
    retyped("Floor", 13),
    unchanged("Gemm", 6),
    {"Gemm", 7, drop_broadcast},
    retyped("Gemm", 9),
    {"Gemm", 11, nullptr, add_zero_bias},
    retyped("Gemm", 13),
    {"Gemm", 29, nullptr, require_matrix},
    retyped("Greater", 9),
    retyped("Less", 9),
    retyped("MatMul", 9),
    {"Max", 8, nullptr, expand_to_one_shape},
    retyped("Max", 12),
    {"Mean", 8, nullptr, forbid_broadcasting},
    {"Min", 8, nullptr, expand_to_one_shape},
    retyped("Min", 12),
    retyped("Mod", 13),
    {"Mod", 28, nullptr, require_old_modulus},
    retyped("Mul", 14),
    {"Pow", 12, nullptr, power_in_one_type},
    retyped("Pow", 13),
    retyped("Pow", 15),
    {"PRelu", 7, align_slope_to_channels},
    retyped("PRelu", 9),
    retyped("PRelu", 16),
    retyped("Relu", 14),
    retyped("Sub", 14),
    {"Sum", 8, nullptr, forbid_broadcasting},
    retyped("Where", 16),
};

}  // namespace

Steps elementwise_steps() { return kElementwiseSteps; }

}  // namespace nnferry::opset
