// Operators that quantize and dequantize.
#include "ops/core/contrib_ops.h"
#include "ops/core/operator.h"
#include "ops/quant/quantization.h"
#include "ops/tensor/movement.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

constexpr size_t kScaleInput = 1;
constexpr size_t kZeroPointInput = 2;

// Which elements share a scale: all, those at one index of an axis, or those in one block along it.
struct Granularity {
  int64_t axis;
  int64_t block_size;

  static Granularity read(const Operands& op) {
    const int64_t block_size = op.integer("block_size", 0);
    require(block_size >= 0, "'block_size' is {}; it must not be negative", block_size);
    return {op.integer("axis", 1), block_size};
  }

  void infer(Infer& c) const {
    c.set_shape(0, c.shape(0));
    const Shape& scale = c.shape(kScaleInput);
    if (equal(product(scale), 1) != Truth::kNo) {
      require(!c.has_input(kZeroPointInput) ||
                  equal(product(c.shape(kZeroPointInput)), product(scale)) != Truth::kNo,
              "the scale and the zero point differ in size");
      return;
    }
    if (c.has_input(kZeroPointInput))
      unify(scale, c.shape(kZeroPointInput), "the shapes of scale and zero point");
    unify(scale, scale_shape(c.shape(0)),
          "the scale's shape and the one that 'axis' and 'block_size' ask for");
  }

  Shape scale_shape(Shape x) const {
    Dim& length = x[normalize_axis(axis, std::ssize(x))];
    if (block_size == 0) return {length};
    length = ceil_div(length, block_size);
    return x;
  }

  // Reshapes or repeats a scale or zero point so that it broadcasts to `x`.
  Tensor spread(const Tensor& parameter, const Tensor& x) const {
    if (parameter.size() == 1) return single(parameter);
    if (x.size() == 0) return Tensor::scalar(0.0F);
    const int64_t along = normalize_axis(axis, x.rank());
    if (block_size == 0) {
      Ints shape(x.rank(), 1);
      shape[along] = x.dim(along);
      return parameter.reshaped(shape);
    }
    Ints blocks = iota(x.dim(along));
    for (int64_t& block : blocks) block /= block_size;
    return take_along(parameter, along, blocks);
  }

  Scaling scaling(const Eval& c) const {
    return {spread(c.input(kScaleInput), c.input(0)), spread(input_or_zero(c, kZeroPointInput), c.input(0))};
  }
};

// The attribute `output_dtype`, or kUnknown if the node omits it.
DType stated_output_type(const Operands& op) {
  const DType type = dtype_from_code(op.integer("output_dtype", 0));
  const TypeSet& allowed = op.node().schema->output(0)->types;
  if (type != DType::kUnknown && !allowed.allows("tensor", type)) {
    fail("'output_dtype' is {}, but must be one of: {}", name_of(type), allowed.text());
  }
  return type;
}

bool can_divide_in(DType type) { return is_float(type) && bit_width(type) >= 16; }

struct QuantizeLinear {
  Granularity granularity;
  DType type;
  DType precision;  // of the division
  bool saturate;

  static QuantizeLinear read(const Operands& op) {
    return {Granularity::read(op), read_type(op), read_precision(op), op.flag("saturate", true)};
  }

  static DType read_type(const Operands& op) {
    const DType stated = stated_output_type(op);
    const DType implied = op.has_input(kZeroPointInput) ? op.dtype(kZeroPointInput) : DType::kUint8;
    if (stated == DType::kUnknown) return implied;
    require(!op.has_input(kZeroPointInput) || implied == DType::kUnknown || implied == stated,
            "'output_dtype' is {}, but the zero point is {}", name_of(stated), name_of(implied));
    return stated;
  }

  // Only version 23 and later say in which precision to divide.
  static DType read_precision(const Operands& op) {
    const DType stated = dtype_from_code(op.integer("precision", 0));
    if (stated == DType::kUnknown) {
      return op.version() >= 23 && can_divide_in(op.dtype(kScaleInput)) ? op.dtype(kScaleInput)
                                                                        : DType::kFloat;
    }
    require(can_divide_in(stated), "'precision' is {}; it must be a float type of at least 16 bits",
            name_of(stated));
    return stated;
  }

  void infer(Infer& c) const {
    c.set_dtype(0, type);
    granularity.infer(c);
  }

  void eval(Eval& c) const {
    const Scaling scaling = granularity.scaling(c);
    const Tensor steps =
        combine_wide(c.input(0).cast(precision), scaling.scale.cast(precision), std::divides<>());
    c.set(0, round_and_offset(steps.cast(precision), scaling.zero_point, type, saturate));
  }
};

struct DequantizeLinear {
  Granularity granularity;
  DType type;

  static DequantizeLinear read(const Operands& op) {
    const DType stated = stated_output_type(op);
    if (stated != DType::kUnknown) return {Granularity::read(op), stated};
    require(op.dtype(kScaleInput) != DType::kFloat8E8M0, "a float8e8m0 scale needs 'output_dtype'");
    return {Granularity::read(op), op.dtype(kScaleInput)};
  }

  void infer(Infer& c) const {
    if (type != DType::kUnknown) c.set_dtype(0, type);
    granularity.infer(c);
  }

  void eval(Eval& c) const { c.set(0, dequantize(c.input(0), granularity.scaling(c))); }
};

struct DynamicQuantizeLinear {
  static DynamicQuantizeLinear read(const Operands& /*op*/) { return {}; }

  void infer(Infer& c) const {
    c.set_shape(1, {});
    c.set_shape(2, {});
    c.set_shape(0, c.shape(0));
  }

  void eval(Eval& c) const {
    const Scaling scaling = Scaling::covering(c.input(0));
    c.set(0, quantize(c.input(0), scaling, DType::kUint8));
    c.set(1, scaling.scale);
    c.set(2, scaling.zero_point);
  }
};

// The scale and the zero point are single numbers, vectors along `axis`, or blocks of the input's rank.
AxisMap quantization_axes(const AxisQuery& query) {
  if (query.position != 0) throw AxisMixed{Mixing::kOnlyScalesHaveIt};
  AxisMap axes = same_axis(query);
  for (size_t position = 1; position < query.op.input_count(); ++position) {
    if (!query.op.has_input(position) || is_single_number(query.op.input(position))) continue;
    const bool is_along = stated_axis(query.op, query.op.integer("axis", 1)) == query.axis;
    if (query.op.integer("block_size", 0) > 0) {
      if (is_along) combines_elements();
      axes.inputs[position] = {query.axis};
    } else if (is_along) {
      axes.inputs[position] = {0};
    }
  }
  return axes;
}

constexpr Operator kQuantizeOperators[] = {
    define<QuantizeLinear::read>("QuantizeLinear", OpClass::kAlongAxis, quantization_axes),
    define<DequantizeLinear::read>("DequantizeLinear", OpClass::kAlongAxis, quantization_axes),
    define<DynamicQuantizeLinear::read>("DynamicQuantizeLinear", mixes_all_axes),
    define<QuantizeLinear::read>("QuantizeLinear", kMicrosoft, quantization_axes),
    define<DequantizeLinear::read>("DequantizeLinear", kMicrosoft, quantization_axes),
};

}  // namespace

Operators quantize_operators() { return kQuantizeOperators; }

}  // namespace nnferry
