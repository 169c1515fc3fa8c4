// FusedConv and FusedGemm, which ONNX Runtime's optimizer creates by fusing a layer with the activation after
// it.
#include <algorithm>
#include <cmath>
#include <functional>
#include <string>
#include <vector>

#include "ops/core/contrib_ops.h"
#include "ops/core/scalar_formulas.h"
#include "ops/math/matrix.h"
#include "ops/math/product_axes.h"
#include "ops/nn/bias.h"
#include "ops/nn/conv.h"
#include "ops/nn/recurrent.h"
#include "ops/traits/cost.h"

namespace nnferry {
namespace {

using Formula = std::function<double(double)>;

Formula formula_of(const std::string& name, const std::vector<double>& parameters) {
  if (name.empty()) return std::identity();
  if (name == "HardSwish") return [](double x) { return x * std::clamp(x / 6 + 0.5, 0.0, 1.0); };
  if (name != "Clip" && name != "Selu" && name != "ParametricSoftplus")
    return GateActivation::named(name, parameters);
  require(parameters.size() == 2, "activation '{}' has {} parameters; it needs 2", name, parameters.size());
  const double first = parameters[0];
  const double second = parameters[1];
  if (name == "Clip") return [=](double x) { return std::min(std::max(x, first), second); };
  if (name == "Selu") return [=](double x) { return second * (x > 0 ? x : first * std::expm1(x)); };
  return [=](double x) { return first * log_add_exp(second * x, 0); };
}

std::vector<double> activated(const Tensor& x, const Formula& activation) {
  std::vector<double> y = x.as<double>().copy();
  std::ranges::transform(y, y.begin(), activation);
  return y;
}

// activation(Conv(X, W, B) + Z)
struct FusedConv {
  static constexpr size_t kAddend = 3;

  Conv conv;
  Formula activation;

  static FusedConv read(const Operands& op) {
    return {Conv::read(op), formula_of(op.text("activation", ""), op.reals("activation_params"))};
  }

  void infer(Infer& c) const {
    const Shape y = conv.output_shape(c, 0, 1, 2);
    c.set_shape(0, y);
    if (c.has_input(kAddend)) unify(c.shape(kAddend), y, "the shapes of 'Z' and the convolution");
  }

  void eval(Eval& c) const {
    conv.eval(c);
    c.set(0, activated(with_optional_bias(c.outputs()[0].tensor(), c, kAddend), activation));
  }
};

// activation(Gemm(A, B, C))
struct FusedGemm {
  Gemm gemm;
  Formula activation;

  static FusedGemm read(const Operands& op) {
    std::vector<double> parameters = op.reals("activation_alpha");
    if (op.has("activation_beta")) parameters = {op.real("activation_alpha"), op.real("activation_beta")};
    if (op.text("activation", "") == "Selu")
      parameters = {op.real("activation_alpha", 1.67326319F), op.real("activation_gamma", 1.05070102F)};
    return {Gemm::read(op), formula_of(op.text("activation", ""), parameters)};
  }

  void infer(Infer& c) const { gemm.infer(c); }

  void eval(Eval& c) const {
    if (!is_float(c.input(0).dtype())) unsupported("nnferry runs this operator only on floats");
    gemm.eval(c);
    c.set(0, activated(c.outputs()[0].tensor(), activation));
  }
};

constexpr Operator kFusedActivationOperators[] = {
    define<FusedConv::read>("FusedConv", kMicrosoft, OpClass::kConvolution, batch_first<0, 3>,
                            convolution_cost<1>),
    define<FusedGemm::read>("FusedGemm", kMicrosoft, gemm_axes<1, 2>, gemm_cost),
};

}  // namespace

Operators fused_activation_operators() { return kFusedActivationOperators; }

}  // namespace nnferry
