// Convolutions and matrix products of quantized values.
#include "ops/core/contrib_ops.h"
#include "ops/core/operator.h"
#include "ops/core/unidirectional_broadcast.h"
#include "ops/math/matrix.h"
#include "ops/math/product_axes.h"
#include "ops/nn/conv.h"
#include "ops/nn/convolve.h"
#include "ops/quant/quantization.h"
#include "ops/tensor/movement.h"
#include "ops/traits/cost.h"

namespace nnferry {
namespace {

Tensor multiplied(const Tensor& a, const Tensor& b) {
  const Ints shape = constant_sizes(broadcast(shape_of(a.shape()), shape_of(b.shape()))).value();
  return combine(broadcast_to(a, shape), b, std::multiplies<>());
}

// Reshapes a per-tensor or per-filter parameter so that it broadcasts along the first of `rank` axes.
Tensor per_filter(const Tensor& parameter, const Tensor& weights, int64_t rank) {
  if (parameter.size() == 1) return single(parameter);
  if (parameter.shape() != Ints{weights.dim(0)}) {
    fail("the weights' scale or zero point is {}; it needs 1 or {} values", parameter.type_text(),
         weights.dim(0));
  }
  Ints shape(rank, 1);
  shape[0] = weights.dim(0);
  return parameter.reshaped(shape);
}

// The positions of a convolution's inputs.
struct ConvInputs {
  size_t x_zero_point;
  size_t weights;
  size_t weight_zero_point;
  size_t bias;
};

constexpr ConvInputs kConvIntegerInputs = {2, 1, 3, SIZE_MAX};
constexpr ConvInputs kQLinearConvInputs = {2, 3, 5, 8};

struct ConvInteger {
  Conv conv;
  ConvInputs at;

  static ConvInteger read(const Operands& op) { return with(kConvIntegerInputs, op); }
  static ConvInteger with(ConvInputs at, const Operands& op) {
    return {Conv::read_with_weights_at(op, at.weights), at};
  }

  void infer(Infer& c) const { c.set_shape(0, conv.output_shape(c, 0, at.weights, at.bias)); }
  void eval(Eval& c) const { c.set(0, sums(c)); }

  Tensor sums(const Eval& c) const {
    const Tensor x = centered(c.input(0), single(input_or_zero(c, at.x_zero_point)));
    const Tensor& weights = c.input(at.weights);
    const Tensor zero_point = per_filter(input_or_zero(c, at.weight_zero_point), weights, weights.rank());
    const Tensor* bias = c.has_input(at.bias) ? &c.input(at.bias) : nullptr;
    return convolve(x, centered(weights, zero_point), bias, conv.window.over(x.shape()), conv.groups);
  }
};

struct QLinearConv {
  ConvInteger integer;

  static QLinearConv read(const Operands& op) { return {ConvInteger::with(kQLinearConvInputs, op)}; }
  void infer(Infer& c) const { integer.infer(c); }

  void eval(Eval& c) const {
    const Tensor& weights = c.input(3);
    const Tensor scale = multiplied(single(c.input(1)), per_filter(c.input(4), weights, weights.rank() - 1));
    c.set(0, requantize(integer.sums(c), scale, Scaling::per_tensor(c, 6), c.output_dtype(0)));
  }
};

// An operand of a matrix product. Its scale and zero point may vary along every axis but the summed one.
struct Factor {
  Tensor quantized;  // of rank 2 or more
  Scaling scaling;

  static Factor left(const Tensor& quantized, const Scaling& scaling) {
    return of(quantized.rank() == 1 ? quantized.reshaped({1, quantized.size()}) : quantized, scaling, -1);
  }
  static Factor right(const Tensor& quantized, const Scaling& scaling) {
    return of(quantized.rank() == 1 ? quantized.reshaped({quantized.size(), 1}) : quantized, scaling, -2);
  }

  static Factor of(const Tensor& quantized, const Scaling& scaling, int64_t summed_axis) {
    Ints allowed = quantized.shape();
    allowed[quantized.rank() + summed_axis] = 1;
    const auto fitted = [&](Tensor parameter, std::string_view name) {
      if (parameter.size() == 1) return single(parameter);
      if (parameter.rank() == 1 && summed_axis == -1) parameter = parameter.reshaped({parameter.size(), 1});
      require_broadcasts_to(shape_of(parameter.shape()), shape_of(allowed), name);
      return parameter;
    };
    return {quantized, {fitted(scaling.scale, "scale"), fitted(scaling.zero_point, "zero point")}};
  }
};

struct ScaledSums {
  Tensor sums;
  Tensor scale;

  static ScaledSums of(const Factor& a, const Factor& b) {
    return {matrix_product(centered(a.quantized, a.scaling.zero_point),
                           centered(b.quantized, b.scaling.zero_point)),
            multiplied(a.scaling.scale, b.scaling.scale)};
  }

  Tensor values() const { return combine(sums, scale, std::multiplies<>()); }
};

Scaling scaling_at(const Eval& c, size_t scale, size_t zero_point) {
  return {c.input(scale), input_or_zero(c, zero_point)};
}

Tensor matmul_integer(const Eval& c) {
  const auto unscaled = [&](size_t position) {
    return Scaling{Tensor::scalar(1.0F), input_or_zero(c, position)};
  };
  return ScaledSums::of(Factor::left(c.input(0), unscaled(2)), Factor::right(c.input(1), unscaled(3))).sums;
}

Tensor qlinear_matmul(const Eval& c) {
  const ScaledSums product = ScaledSums::of(Factor::left(c.input(0), scaling_at(c, 1, 2)),
                                            Factor::right(c.input(3), scaling_at(c, 4, 5)));
  return requantize(product.sums, product.scale, Scaling::per_tensor(c, 6), c.output_dtype(0));
}

Tensor float_product(const Factor& a, const Factor& b, const Tensor& bias) {
  return combine(ScaledSums::of(a, b).values(), bias, std::plus<>());
}

Tensor matmul_integer_to_float(const Eval& c) {
  return float_product(Factor::left(c.input(0), scaling_at(c, 2, 4)),
                       Factor::right(c.input(1), scaling_at(c, 3, 5)), input_or_zero(c, 6));
}

Tensor dynamic_quantize_matmul(const Eval& c) {
  const Scaling scaling = Scaling::covering(c.input(0));
  return float_product(Factor::left(quantize(c.input(0), scaling, DType::kUint8), scaling),
                       Factor::right(c.input(1), scaling_at(c, 2, 3)), input_or_zero(c, 4));
}

// Has the shapes of MatMul, whose second operand is input `kRight`.
template <Tensor (*kFormula)(const Eval&), size_t kRight>
struct LikeMatMul {
  static LikeMatMul read(const Operands& /*op*/) { return {}; }
  void infer(Infer& c) const { c.set_shape(0, matrix_product_shape(c.shape(0), c.shape(kRight))); }
  void eval(Eval& c) const { c.set(0, kFormula(c).reshaped(c.output_shape(0))); }
};

// Y = alpha * (A' * B' + C), as quantized values if the output has a zero point.
struct QGemm {
  static constexpr size_t kAddend = 6;
  static constexpr size_t kOutputScale = 7;
  static constexpr size_t kOutputZeroPoint = 8;

  float alpha;
  bool transpose_a;
  bool transpose_b;

  static QGemm read(const Operands& op) {
    require(op.has_input(kOutputScale) == op.has_input(kOutputZeroPoint),
            "'y_scale' and 'y_zero_point' must be given together");
    return {static_cast<float>(op.real("alpha")), op.flag("transA"), op.flag("transB")};
  }

  void infer(Infer& c) const {
    c.set_dtype(0, c.has_input(kOutputZeroPoint) ? c.dtype(kOutputZeroPoint) : DType::kFloat);
    const auto matrix = [&](size_t position, bool transposed) {
      const Shape shape = c.shape_or_unknown(position, 2);
      return transposed ? Shape{shape[1], shape[0]} : shape;
    };
    const Shape y = matrix_product_shape(matrix(0, transpose_a), matrix(3, transpose_b));
    c.set_shape(0, y);
    if (c.has_input(kAddend)) require_broadcasts_to(c.shape(kAddend), y, "C");
  }

  void eval(Eval& c) const {
    const Tensor a = transpose_a ? transpose(c.input(0), {1, 0}) : c.input(0);
    const Tensor b = transpose_b ? transpose(c.input(3), {1, 0}) : c.input(3);
    const Scaling a_scaling = {multiplied(Tensor::scalar(alpha), c.input(1)), c.input(2)};
    ScaledSums product = ScaledSums::of(Factor::left(a, a_scaling), Factor::right(b, scaling_at(c, 4, 5)));
    product.sums = combine_wide(product.sums, input_or_zero(c, kAddend), std::plus<>());
    if (!c.has_input(kOutputScale)) return c.set(0, product.values());
    c.set(0,
          requantize(product.sums, product.scale, Scaling::per_tensor(c, kOutputScale), c.output_dtype(0)));
  }
};

constexpr Operator kQuantizedProductsOperators[] = {
    define<ConvInteger::read>("ConvInteger", OpClass::kConvolution, OpClass::kQuantized, batch_first<0>,
                              convolution_cost<1>),
    define<QLinearConv::read>("QLinearConv", OpClass::kConvolution, OpClass::kQuantized,
                              OpClass::kRequantizes, batch_first<0>, convolution_cost<3>),
    define<LikeMatMul<matmul_integer, 1>::read>("MatMulInteger", OpClass::kQuantized, matmul_axes<1>,
                                                matmul_cost),
    define<LikeMatMul<qlinear_matmul, 3>::read>("QLinearMatMul", OpClass::kQuantized, OpClass::kRequantizes,
                                                matmul_axes<3>, matmul_cost),
    define<LikeMatMul<matmul_integer_to_float, 1>::read>("MatMulIntegerToFloat", kMicrosoft,
                                                         OpClass::kQuantized, matmul_axes<1>, matmul_cost),
    define<LikeMatMul<dynamic_quantize_matmul, 1>::read>("DynamicQuantizeMatMul", kMicrosoft,
                                                         OpClass::kQuantized, mixes_all_axes, matmul_cost),
    define<QGemm::read>("QGemm", kMicrosoft, OpClass::kQuantized, OpClass::kRequantizes, gemm_axes<3, 6>,
                        gemm_cost),
};

}  // namespace

Operators quantized_products_operators() { return kQuantizedProductsOperators; }

}  // namespace nnferry
