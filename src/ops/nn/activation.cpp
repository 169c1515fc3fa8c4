// Element-wise functions that have parameters.
#include <cmath>
#include <functional>
#include <limits>
#include <numbers>
#include <type_traits>

#include "ops/core/contrib_ops.h"
#include "ops/math/pairwise.h"
#include "ops/nn/bias.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

class Activation {
 public:
  template <class Formula>
  explicit Activation(Formula formula)
      : apply_([formula](std::span<double> values) {
          for (double& value : values) value = formula(value);
        }) {}

  static void infer(Infer& c) { c.set_shape(0, c.shape(0)); }

  void eval(Eval& c) const { c.set(0, values_for(c.input(0))); }

  std::vector<double> values_for(const Tensor& input) const {
    std::vector<double> values = input.as<double>().copy();
    apply_(values);
    return values;
  }

 private:
  std::function<void(std::span<double>)> apply_;
};

Activation leaky_relu(const Operands& op) {
  return Activation([alpha = op.real("alpha")](double x) { return x < 0 ? alpha * x : x; });
}

Activation thresholded_relu(const Operands& op) {
  return Activation([alpha = op.real("alpha")](double x) { return x > alpha ? x : 0; });
}

Activation elu(const Operands& op) {
  return Activation([alpha = op.real("alpha")](double x) { return x < 0 ? alpha * std::expm1(x) : x; });
}

Activation celu(const Operands& op) {
  return Activation(
      [alpha = op.real("alpha")](double x) { return x < 0 ? alpha * std::expm1(x / alpha) : x; });
}

Activation selu(const Operands& op) {
  const double alpha = op.real("alpha");
  const double gamma = op.real("gamma");
  return Activation([=](double x) { return gamma * (x > 0 ? x : alpha * std::expm1(x)); });
}

Activation hard_sigmoid(const Operands& op) {
  const double alpha = op.real("alpha");
  const double beta = op.real("beta");
  return Activation([=](double x) { return std::clamp(alpha * x + beta, 0.0, 1.0); });
}

Activation swish(const Operands& op) {
  return Activation([alpha = op.real("alpha")](double x) { return x / (1 + std::exp(-alpha * x)); });
}

Activation exact_gelu(const Operands& /*op*/) {
  return Activation([](double x) { return x / 2 * std::erfc(-x / std::numbers::sqrt2); });
}

Activation tanh_gelu(const Operands& /*op*/) {
  const double slope = std::sqrt(2 / std::numbers::pi);
  return Activation([=](double x) { return x / 2 * (1 + std::tanh(slope * (x + 0.044715 * x * x * x))); });
}

Activation gelu(const Operands& op) {
  enum class Approximation { kNone, kTanh };
  const auto approximation = op.choice<Approximation>("approximate", {"none", "tanh"});
  return approximation == Approximation::kNone ? exact_gelu(op) : tanh_gelu(op);
}

Activation affine(const Operands& op) {
  return Activation(
      [alpha = op.real("alpha"), beta = op.real("beta")](double x) { return alpha * x + beta; });
}

Activation scale(const Operands& op) {
  return Activation([factor = op.real("scale")](double x) { return factor * x; });
}

Activation scaled_tanh(const Operands& op) {
  const double alpha = op.real("alpha");
  const double beta = op.real("beta");
  return Activation([=](double x) { return alpha * std::tanh(beta * x); });
}

Activation parametric_softplus(const Operands& op) {
  const double alpha = op.real("alpha");
  const double beta = op.real("beta");
  return Activation([=](double x) { return alpha * log_add_exp(beta * x, 0); });
}

Activation shrink(const Operands& op) {
  const double threshold = op.real("lambd");
  const double bias = op.real("bias");
  return Activation([=](double x) {
    if (x < -threshold) return x + bias;
    return x > threshold ? x - bias : 0;
  });
}

Activation is_inf(const Operands& op) {
  const bool negative = op.flag("detect_negative");
  const bool positive = op.flag("detect_positive");
  return Activation([=](double x) { return std::isinf(x) && (x < 0 ? negative : positive) ? 1 : 0; });
}

// gate(A) * B
struct Gated {
  Activation gate;

  template <Activation (*kGate)(const Operands&)>
  static Gated read(const Operands& op) {
    return {kGate(op)};
  }

  static void infer(Infer& c) { Broadcasting{Broadcasting::Rule::kNone}.infer(c); }

  void eval(Eval& c) const {
    std::vector<double> values = gate.values_for(c.input(0));
    std::ranges::transform(values, c.input(1).as<double>(), values.begin(), kTimes);
    c.set(0, std::move(values));
  }
};

// activation(X + bias), with one bias for each index of the last axis
struct Biased {
  Activation activation;

  template <Activation (*kActivation)(const Operands&)>
  static Biased read(const Operands& op) {
    return {kActivation(op)};
  }

  static void infer(Infer& c) {
    c.set_shape(0, c.shape(0));
    if (!c.has_input(1)) return;
    unify(c.shape(0)[normalize_axis(-1, c.rank(0))], c.shape(1, 1)[0],
          "the last size and the length of the bias");
  }

  void eval(Eval& c) const { c.set(0, activation.values_for(with_optional_bias(c.input(0), c, 1))); }
};

Pairwise prelu(const Operands& op) {
  constexpr auto kFormula = []<class T>(T x, T slope) -> T { return T{0} > x ? kTimes(slope, x) : x; };
  // Before version 7, a vector holds one slope for each channel.
  const bool by_channel = op.version() < 7 && op.rank(1) == 1 && op.rank(0) > 2;
  return {{kFormula}, {Broadcasting::Rule::kOntoFirst, by_channel ? op.rank(0) - 2 : 0}};
}

double largest_finite(DType type) {
  if (type == DType::kFloat) return std::numeric_limits<float>::max();
  return Tensor::scalar(std::numeric_limits<double>::max()).cast(type, /*saturate=*/true).item<double>();
}

struct Clip {
  // A bound is absent if the node omits it, or if it is only known at run time.
  std::optional<Tensor> low;
  std::optional<Tensor> high;

  static Clip read(const Operands& op) {
    const auto bound = [&](std::string_view name) {
      return op.run_time(name) ? std::nullopt : op.tensor(name);
    };
    return {bound("min"), bound("max")};
  }

  void infer(Infer& c) const {
    for (const std::optional<Tensor>& bound : {low, high}) {
      if (bound && bound->size() != 1) fail("a bound must be a single value, not {}", bound->type_text());
    }
    c.set_shape(0, c.shape(0));
  }

  void eval(Eval& c) const {
    with_wide_type(c.input(0).dtype(), [&]<class T>(T) {
      std::vector<T> values = c.input(0).as<T>().copy();
      // The default bounds are finite, so they clip the infinities.
      T least = std::numeric_limits<T>::lowest();
      T most = std::numeric_limits<T>::max();
      if constexpr (std::is_floating_point_v<T>) {
        most = largest_finite(c.input(0).dtype());
        least = -most;
      }
      if (low) least = low->item<T>();
      if (high) most = high->item<T>();
      for (T& value : values) value = std::min(std::max(value, least), most);
      c.set(0, std::move(values));
    });
  }
};

AxisMap gated_axes(const AxisQuery& query) { return {{{0, {query.axis}}, {1, {query.axis}}}, {query.axis}}; }

// Before version 7, the slopes never run along the first axis.
AxisMap prelu_axes(const AxisQuery& query) {
  return query.op.version() < 7 && query.axis == 0 ? same_axis(query) : broadcast_axis(query);
}

constexpr Operator kActivationOperators[] = {
    define<leaky_relu>("LeakyRelu", kUnaryOp),
    define<thresholded_relu>("ThresholdedRelu", kUnaryOp, OpClass::kDiscontinuous),
    define<elu>("Elu", kUnaryOp),
    define<celu>("Celu", kUnaryOp),
    define<selu>("Selu", kUnaryOp),
    define<hard_sigmoid>("HardSigmoid", kUnaryOp),
    define<swish>("Swish", kUnaryOp),
    define<gelu>("Gelu", kUnaryOp),
    define<shrink>("Shrink", kUnaryOp, OpClass::kDiscontinuous),
    define<is_inf>("IsInf", kUnaryOp),
    define<Gated::read<gelu>>("GeGLU", OpClass::kElementwise, gated_axes),
    define<Gated::read<swish>>("SwiGLU", OpClass::kElementwise, gated_axes),
    define<prelu>("PRelu", OpClass::kElementwise, prelu_axes),
    define<Clip::read>("Clip", kUnaryOp, OpClass::kExact),
    define<affine>("Affine", kUnaryOp),
    define<scale>("Scale", kUnaryOp),
    define<scaled_tanh>("ScaledTanh", kUnaryOp),
    define<parametric_softplus>("ParametricSoftplus", kUnaryOp),
    define<exact_gelu>("Gelu", kMicrosoft, OpClass::kElementwise, same_axis),
    define<swish>("QuickGelu", kMicrosoft, OpClass::kElementwise, same_axis),
    define<Biased::read<exact_gelu>>("BiasGelu", kMicrosoft, mixes_last_axis),
    define<Biased::read<tanh_gelu>>("FastGelu", kMicrosoft, mixes_last_axis),
};

}  // namespace

Operators activation_operators() { return kActivationOperators; }

}  // namespace nnferry
