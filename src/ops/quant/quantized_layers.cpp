// com.microsoft's element-wise, pooling and joining operators on quantized values. ONNX Runtime's kernels are
// their only definition, so each rounds in the order that its kernel does.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "base/budget.h"
#include "ops/core/contrib_ops.h"
#include "ops/core/operator.h"
#include "ops/core/rows.h"
#include "ops/core/scalar_formulas.h"
#include "ops/fused/channels_last.h"
#include "ops/nn/pool.h"
#include "ops/quant/quantization.h"
#include "ops/tensor/movement.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

struct ScalarScaling {
  ScalarScaling(const Eval& c, size_t position)
      : scale(single(c.input(position)).item<float>()),
        zero_point(single(input_or_zero(c, position + 1)).item<float>()) {}

  float scale;
  float zero_point;
};

// For kernels that add the zero point before they round.
void set_rounded(Eval& c, const Tensor& quantized) {
  c.set(0, round_and_offset(quantized, Tensor::scalar(0.0F), c.output_dtype(0)));
}

using FloatFormula = std::function<float(float, float)>;

FloatFormula quantized_sum(ScalarScaling a, ScalarScaling b, ScalarScaling y) {
  const float a_ratio = a.scale / y.scale;
  const float b_ratio = b.scale / y.scale;
  const float offset = y.zero_point - (a_ratio * a.zero_point + b_ratio * b.zero_point);
  return [=](float left, float right) { return std::fma(left, a_ratio, std::fma(right, b_ratio, offset)); };
}

FloatFormula quantized_product(ScalarScaling a, ScalarScaling b, ScalarScaling y) {
  const float ratio = a.scale * b.scale / y.scale;
  return [=](float left, float right) {
    return (left - a.zero_point) * (right - b.zero_point) * ratio + y.zero_point;
  };
}

template <FloatFormula (*kFormulaFor)(ScalarScaling, ScalarScaling, ScalarScaling)>
struct QLinearBinary {
  static QLinearBinary read(const Operands& /*op*/) { return {}; }
  void infer(Infer& c) const { c.set_shape(0, broadcast(c.shape(0), c.shape(3))); }

  void eval(Eval& c) const {
    const FloatFormula formula = kFormulaFor({c, 1}, {c, 4}, {c, 6});
    set_rounded(c, combine(broadcast_to(c.input(0), c.output_shape(0)), c.input(3), formula));
  }
};

float float_sigmoid(float x, float /*alpha*/) { return 1 / (1 + std::exp(-x)); }
float float_leaky_relu(float x, float alpha) { return x >= 0 ? x : alpha * x; }

template <float (*kFormula)(float, float)>
struct QLinearActivation {
  double alpha;

  static QLinearActivation read(const Operands& op) { return {op.real("alpha", 0)}; }
  void infer(Infer& c) const { c.set_shape(0, c.shape(0)); }

  void eval(Eval& c) const {
    const Tensor values =
        combine(dequantize(c.input(0), Scaling::per_tensor(c, 1)), Tensor::scalar(alpha), kFormula);
    c.set(0, quantize(values, Scaling::per_tensor(c, 3), c.output_dtype(0)));
  }
};

void to_shares(std::span<double> row) {
  const double log_sum = std::accumulate(row.begin() + 1, row.end(), row.front(), log_add_exp);
  for (double& value : row) value = std::exp(value - log_sum);
}

struct QLinearSoftmax {
  int64_t axis;
  bool through_last;  // as Softmax did before opset 13

  static QLinearSoftmax read(const Operands& op) {
    return {normalize_axis(op.integer("axis"), op.rank(0)), op.integer("opset") < 13};
  }

  void infer(Infer& c) const { c.set_shape(0, c.shape(0)); }

  void eval(Eval& c) const {
    const Tensor x = dequantize(c.input(0), Scaling::per_tensor(c, 1));
    const Tensor shares = map_rows(x, Rows(x.shape(), axis, through_last ? x.rank() : axis + 1), to_shares);
    const Scaling y = Scaling::per_tensor(c, 3);
    const auto steps = [](float share, float scale) { return share * std::floor(1 / scale); };
    c.set(0, round_and_offset(combine(shares, y.scale, steps), y.zero_point, c.output_dtype(0)));
  }
};

// After the output's scale and zero point, each part has three inputs: quantized values, scale and zero
// point.
struct QLinearConcat {
  static constexpr size_t kFirstPart = 2;
  static constexpr size_t kInputsPerPart = 3;

  int64_t axis;

  static QLinearConcat read(const Operands& op) {
    require(op.input_count() % kInputsPerPart == kFirstPart,
            "it has {} inputs, but needs two and three for each part", op.input_count());
    return {normalize_axis(op.integer("axis"), op.rank(kFirstPart))};
  }

  void infer(Infer& c) const {
    Shape shape = c.shape(kFirstPart);
    for (size_t position = kFirstPart + kInputsPerPart; position < c.input_count();
         position += kInputsPerPart) {
      Shape part = c.shape(position, std::ssize(shape));
      shape[axis] = part[axis] = shape[axis] + part[axis];
      shape = unify(shape, part, "apart from the axis, the shapes");
    }
    c.set_shape(0, shape);
  }

  void eval(Eval& c) const {
    std::vector<Tensor> parts;
    for (size_t position = kFirstPart; position < c.input_count(); position += kInputsPerPart) {
      const Tensor values = dequantize(c.input(position), Scaling::per_tensor(c, position + 1));
      parts.push_back(quantize(values, Scaling::per_tensor(c, 0), c.output_dtype(0)));
    }
    c.set(0, concatenate(parts, axis));
  }
};

// Both choices are quantized again with the scale of the result.
struct QLinearWhere {
  enum Input : size_t { kCondition, kThen, kOtherwise = 4, kOutputScale = 7 };

  static QLinearWhere read(const Operands& /*op*/) { return {}; }

  void infer(Infer& c) const {
    c.set_shape(0, broadcast(c.shape(kCondition), broadcast(c.shape(kThen), c.shape(kOtherwise))));
  }

  void eval(Eval& c) const {
    const auto values = [&](size_t position) {
      const Tensor own = dequantize(c.input(position), Scaling::per_tensor(c, position + 1));
      return broadcast_to(own, c.output_shape(0)).as<float>();
    };
    const Elements<uint8_t> conditions = broadcast_to(c.input(kCondition), c.output_shape(0)).as<uint8_t>();
    const Elements<float> otherwise = values(kOtherwise);
    std::vector<float> chosen = values(kThen).copy();
    for (size_t i = 0; i < chosen.size(); ++i) {
      if (conditions[i] == 0) chosen[i] = otherwise[i];
    }
    c.set(0, quantize(Tensor::of(c.output_shape(0), std::move(chosen)), Scaling::per_tensor(c, kOutputScale),
                      c.output_dtype(0)));
  }
};

// The mean of each channel of x: [N, C, spatial axes...].
Tensor quantized_means(const Eval& c, const Tensor& x) {
  const Scaling input = Scaling::per_tensor(c, 1);
  const int64_t pixels = element_count(x.shape(), 2, x.rank());
  const Elements<double> steps = centered(x, input.zero_point).as<double>();
  std::vector<double> sums(affordable<double>(element_count(x.shape(), 0, 2)));
  for (int64_t i = 0; i < x.size(); ++i) sums[i / pixels] += steps[i];

  Scaling output = Scaling::per_tensor(c, 3);
  output.scale = combine(output.scale, Tensor::scalar(pixels), std::multiplies<>());
  return requantize(Tensor::vector(std::move(sums)), input.scale, output, c.output_dtype(0));
}

// QLinearAveragePool, and QLinearGlobalAveragePool, which has no window.
struct QLinearPool {
  std::optional<Window> window;
  bool count_include_pad;
  bool channels_last;

  static QLinearPool read_global(const Operands& op) {
    return {std::nullopt, false, op.flag("channels_last")};
  }
  static QLinearPool read(const Operands& op) {
    return {Window::read(op, op.integers("kernel_shape")), op.flag("count_include_pad"),
            op.flag("channels_last")};
  }

  template <class Sizes>
  Sizes with_channels_first(Sizes axes) const {
    return channels_last ? to_channels_first(axes) : axes;
  }

  template <class Sizes>
  Sizes in_own_layout(Sizes axes) const {
    return channels_last ? to_channels_last(axes) : axes;
  }

  void infer(Infer& c) const {
    const Shape given = window ? window->input_shape(c, 0) : c.shape(0);
    if (given.size() < 3) fail("an input of shape {} has no spatial axis", to_string(given));
    const Shape x = with_channels_first(given);
    const Shape y =
        window ? window->output_shape(x, x[1]) : concatenate(part_of(x, 0, 2), Shape(x.size() - 2, 1));
    c.set_shape(0, in_own_layout(y));
  }

  void eval(Eval& c) const {
    const Ints axes = iota(c.input(0).rank());
    const Tensor x = transpose(c.input(0), with_channels_first(axes));
    if (is_global(x)) return c.set(0, quantized_means(c, x).reshaped(c.output_shape(0)));
    set_rounded(c, transpose(window_means(c, x), in_own_layout(axes)));
  }

  bool is_global(const Tensor& x) const {
    if (!window) return true;
    return std::ranges::all_of(window->over(x.shape()), [](const WindowAxis& axis) {
      return axis.kernel == axis.input && axis.pad_begin == 0 && axis.pad_end == 0;
    });
  }

  // Ties are common here, so the order of the float32 sum decides many quantized values.
  Tensor window_means(const Eval& c, const Tensor& x) const {
    const Ints shape = with_channels_first(c.output_shape(0));
    const Elements<float> values = dequantize(x, Scaling::per_tensor(c, 1)).as<float>();
    const ScalarScaling y(c, 3);
    const WindowAxes axes = window->over(x.shape());
    const Ints outputs = sizes_of(axes, &WindowAxis::output);
    const int64_t pixels = element_count(x.shape(), 2, x.rank());
    std::vector<float> quantized(affordable<float>(element_count(shape)));
    const int64_t windows = quantized.empty() ? 0 : element_count(outputs);
    Ints window_index(axes.size());
    for (int64_t at = 0; at < windows; ++at, next_index(window_index, outputs)) {
      const Ints positions = window_elements(axes, window_index, false).positions;
      spend_work(times(kWorkOfARead, shape[0], shape[1], positions.size()));
      const auto count =
          static_cast<float>(count_include_pad ? element_count(window->kernel) : std::ssize(positions));
      for (int64_t plane = 0; plane < shape[0] * shape[1]; ++plane) {
        float sum = 0;
        for (const int64_t position : positions) sum += values[plane * pixels + position];
        quantized[plane * windows + at] = sum / count / y.scale + y.zero_point;
      }
    }
    return Tensor::of(shape, std::move(quantized));
  }
};

// Each part comes with its scale and zero point, after those of the result.
AxisMap quantized_concat_axes(const AxisQuery& query) { return concatenated(query, 2, 3); }

constexpr Traits kQLinearOp = with_traits(kMicrosoft, OpClass::kQuantized, OpClass::kRequantizes);

constexpr Operator kQuantizedLayersOperators[] = {
    define<QLinearBinary<quantized_sum>::read>("QLinearAdd", kQLinearOp, OpClass::kElementwise,
                                               broadcast_axis),
    define<QLinearBinary<quantized_product>::read>("QLinearMul", kQLinearOp, OpClass::kElementwise,
                                                   broadcast_axis),
    define<QLinearActivation<float_sigmoid>::read>("QLinearSigmoid", kQLinearOp, OpClass::kElementwise,
                                                   same_axis),
    define<QLinearActivation<float_leaky_relu>::read>("QLinearLeakyRelu", kQLinearOp, OpClass::kElementwise,
                                                      same_axis),
    define<QLinearWhere::read>("QLinearWhere", kQLinearOp, broadcast_axis),
    define<QLinearSoftmax::read>("QLinearSoftmax", kQLinearOp, softmax_axes),
    define<QLinearConcat::read>("QLinearConcat", kQLinearOp, quantized_concat_axes),
    define<QLinearPool::read>("QLinearAveragePool", kQLinearOp, OpClass::kWindowPooling, batch_first<0>),
    define<QLinearPool::read_global>("QLinearGlobalAveragePool", kQLinearOp, batch_first<0>),
};

}  // namespace

Operators quantized_layers_operators() { return kQuantizedLayersOperators; }

}  // namespace nnferry
