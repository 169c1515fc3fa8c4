// ONNX Runtime's small fusions of a bias, a gate or a residual with the operator before them.
#include <algorithm>

#include "ops/core/contrib_ops.h"
#include "ops/core/scalar_formulas.h"
#include "ops/core/unidirectional_broadcast.h"
#include "ops/fused/gate_functions.h"
#include "ops/math/matrix.h"
#include "ops/math/product_axes.h"
#include "ops/nn/bias.h"
#include "ops/nn/row_normalization.h"
#include "ops/quant/quantization.h"
#include "ops/traits/cost.h"

namespace nnferry {
namespace {

Tensor each_element(const Tensor& x, double (*formula)(double)) {
  std::vector<double> y = x.as<double>().copy();
  std::ranges::transform(y, y.begin(), formula);
  return Tensor::of(x.shape(), std::move(y));
}

Tensor gated(const Tensor& x, const Tensor& gate) { return combine_wide(x, gate, std::multiplies<>()); }

// Requires one value at `position` for each element in the last axis of `x`.
void require_channel_vector(const Operands& op, size_t position, const Shape& x) {
  if (op.has_input(position))
    unify(op.shape_or_unknown(position, 1)[0], size_at(x, -1), "the sizes of a vector and of the last axis");
}

// X + bias + skip
struct BiasAdd {
  static BiasAdd read(const Operands& /*op*/) { return {}; }

  void infer(Infer& c) const {
    c.set_shape(0, unify(c.shape(0), c.shape(2), "the shapes of 'X' and 'skip'"));
    require_channel_vector(c, 1, c.shape(0));
  }

  void eval(Eval& c) const { c.set(0, with_bias(with_bias(c.input(0), c.input(1)), c.input(2))); }
};

// The first half of X + bias, times the GELU of the second.
struct BiasSplitGelu {
  static BiasSplitGelu read(const Operands& /*op*/) { return {}; }

  void infer(Infer& c) const {
    Shape y = c.shape(0);
    require_channel_vector(c, 1, y);
    require(y.back().constant().value_or(0) % 2 == 0, "{} channels have no halves", y.back().text());
    y.back() = floor_div(y.back(), 2);
    c.set_shape(0, y);
  }

  void eval(Eval& c) const {
    const Tensor x = with_bias(c.input(0), c.input(1));
    const int64_t axis = x.rank() - 1;
    const int64_t half = x.dim(axis) / 2;
    c.set(0, gated(narrow(x, axis, 0, half), each_element(narrow(x, axis, half, half), gate::gelu)));
  }
};

// FastGelu(X * W + bias)
struct GemmFastGelu {
  static GemmFastGelu read(const Operands& /*op*/) { return {}; }

  void infer(Infer& c) const {
    const Shape y = matrix_product_shape(c.shape(0), c.shape(1));
    c.set_shape(0, y);
    require_channel_vector(c, 2, y);
  }

  void eval(Eval& c) const {
    c.set(0, each_element(with_optional_bias(matrix_product(c.input(0), c.input(1)), c, 2), gate::tanh_gelu));
  }
};

// X + Y * gate, with one gate for each row. With `gate_weight`, that is sigmoid(gate * gate_weight).
struct GatedAdd {
  enum Input : size_t { kX, kY, kGate, kWeights };

  static GatedAdd read(const Operands& /*op*/) { return {}; }

  void infer(Infer& c) const {
    Shape rows = unify(c.shape(kX), c.shape(kY), "the shapes of 'X' and 'Y'");
    c.set_shape(0, rows);
    require(!rows.empty(), "'X' is a scalar");
    rows.back() = 1;
    unify(c.has_input(kWeights) ? matrix_product_shape(c.shape(kGate), c.shape(kWeights, 2)) : c.shape(kGate),
          rows, "the shapes of the gates and of the rows of 'X'");
  }

  void eval(Eval& c) const {
    const Tensor gates = c.has_input(kWeights)
                             ? each_element(matrix_product(c.input(kGate), c.input(kWeights)), gate::sigmoid)
                             : c.input(kGate);
    c.set(0, with_bias(c.input(kX), gated(c.input(kY), gates).cast(c.output_dtype(0))));
  }
};

// The RMS normalization of each run of as many elements as `scale` has, times activation(gate).
struct GatedRmsNorm {
  enum Input : size_t { kX, kScale, kGate };
  enum class Activation { kSilu, kSwish, kSigmoid };

  LayerNorm norm;
  Activation activation;

  static GatedRmsNorm read(const Operands& op) {
    return {{-1, op.real("epsilon"), false},
            op.choice<Activation>("activation", {"silu", "swish", "sigmoid"})};
  }

  void infer(Infer& c) const {
    c.set_shape(0, unify(c.shape(kX), c.shape(kGate), "the shapes of 'X' and 'gate'"));
    const int64_t width = size_at(c.shape(kX), -1).constant().value_or(0);
    const int64_t run = c.shape(kScale, 1)[0].constant().value_or(1);
    require(run > 0 && width % run == 0, "{} channels do not divide into runs of {}", width, run);
  }

  void eval(Eval& c) const {
    const Tensor& x = c.input(kX);
    const Tensor& scale = c.input(kScale);
    const Tensor runs = x.reshaped({x.size() / scale.size(), scale.size()});
    const Tensor normalized = Tensor::of(x.shape(), norm.apply(runs, scale, Tensor::scalar(0.0)).values);
    const auto formula = activation == Activation::kSigmoid ? gate::sigmoid : gate::silu;
    c.set(0, gated(normalized, each_element(c.input(kGate), formula)));
  }
};

// decay = decay_scale * softplus(a + dt_bias), and beta = sigmoid(b).
struct LinearAttentionGate {
  enum Input : size_t { kA, kBias, kScale, kB };

  static LinearAttentionGate read(const Operands& /*op*/) { return {}; }

  void infer(Infer& c) const {
    require(c.has_input(kB) || !c.wants(1), "the output 'beta' needs the input 'b'");
    const Shape& a = c.shape(kA);
    for (const size_t output : {0, 1}) c.set_shape(output, a);
    for (const size_t input : {kBias, kScale}) require_channel_vector(c, input, a);
    if (c.has_input(kB)) unify(c.shape(kB), a, "the shapes of 'a' and 'b'");
  }

  void eval(Eval& c) const {
    const auto softplus = [](double x) { return log_add_exp(x, 0); };
    c.set(0, gated(each_element(with_bias(c.input(kA), c.input(kBias)), softplus), c.input(kScale)));
    if (c.has_input(kB)) c.set(1, each_element(c.input(kB), gate::sigmoid));
  }
};

constexpr Operator kGatesOperators[] = {
    define<BiasAdd::read>("BiasAdd", kMicrosoft, batch_first<0, 2>),
    define<BiasSplitGelu::read>("BiasSplitGelu", kMicrosoft, mixes_last_axis),
    define<GatedAdd::read>("GatedAdd", kMicrosoft, batch_first<0, 1, 2>),
    define<GatedRmsNorm::read>("GatedRMSNorm", kMicrosoft, OpClass::kNormalization, batch_first<0, 2>),
    define<GemmFastGelu::read>("GemmFastGelu", kMicrosoft, matmul_axes<1>, matmul_cost),
    define<LinearAttentionGate::read>("LinearAttentionGate", kMicrosoft, batch_first<0, 3>),
};

}  // namespace

Operators gates_operators() { return kGatesOperators; }

}  // namespace nnferry
