// QuantizeLinear and DequantizeLinear. Before version 23, both compute in float32.

#include "opset/rules.h"
#include "opset/shared/quantization.h"

namespace nnferry::opset {
namespace {

constexpr size_t kData = 0;
constexpr size_t kScale = 1;
constexpr size_t kZeroPoint = 2;

template <class Change>
void change_input(Rewrite& r, size_t position, Change change) {
  if (r.node().input(position) != nullptr)
    r.set_input(r.node().schema->input(position)->name, change(r.input(position)));
}

void to_float(Rewrite& r, size_t position) {
  change_input(r, position, [](Term x) { return widened(x, DType::kFloat); });
}

void per_tensor_only(Rewrite& r) {
  if (!is_single(r.input(kScale))) unsupported("before opset 13, one scale must serve the whole tensor");
  r.drop("axis");
  change_input(r, kScale, as_scalar);
  change_input(r, kZeroPoint, as_scalar);
}

void without_blocks(Rewrite& r) {
  if (r.integer("block_size") != 0) unsupported("before opset 21, there are no scales for blocks");
  r.drop("block_size");
}

void with_operands_of_one_type(Rewrite& r) {
  if (r.input(kData).dtype() == r.input(kScale).dtype()) return;
  to_float(r, kData);
  to_float(r, kScale);
}

void quantize_from_float(Rewrite& r) {
  r.drop("saturate");  // it only applies to float8, which the older version lacks
  if (r.input(kData).dtype() != DType::kInt32) to_float(r, kData);
  to_float(r, kScale);
}

void type_by_zero_point(Rewrite& r) {
  without_blocks(r);
  r.drop("output_dtype");
  const DType type = quantized_type(r);
  if (r.has("y_zero_point") || type == DType::kUint8) return;
  const Term scale = r.input(kScale);
  const Ints shape = scale.rank() == 0 ? Ints{} : Ints{scale.fixed_size(0)};
  r.set_input("y_zero_point", r.constant(Tensor::zeros(type, shape)));
}

void state_precision(Rewrite& r) {
  if (r.input(kScale).dtype() != DType::kFloat) r.set({"precision", static_cast<int>(DType::kFloat)});
}

void divide_in_float(Rewrite& r) {
  if (division_type(r) != DType::kFloat)
    unsupported("before opset 23, the division cannot be in {}", name_of(division_type(r)));
  r.drop("precision");
  with_operands_of_one_type(r);
}

void dequantize_in_float(Rewrite& r, DType result) {
  to_float(r, kScale);
  r.replace_with({r.term(r.stepped()[0]).cast(result)});
}

void dequantize_to_float(Rewrite& r) {
  if (r.input(kScale).dtype() != DType::kFloat) dequantize_in_float(r, r.input(kScale).dtype());
}

void type_by_scale(Rewrite& r) {
  const DType stated = dtype_from_code(r.integer("output_dtype"));
  r.drop("output_dtype");
  if (stated != DType::kUnknown && stated != r.input(kScale).dtype()) dequantize_in_float(r, stated);
}

// Converts constant weights of `kBits` bits to 8-bit integers.
template <int kBits>
void widen_weights(Rewrite& r) {
  const Fact& quantized = r.input(kData).fact();
  if (!is_integer(quantized.dtype) || bit_width(quantized.dtype) != kBits) return;
  if (!quantized.constant) unsupported("opset {} has no {}", r.target().opset, name_of(quantized.dtype));
  const auto to_bytes = [](Term x) {
    return widened(x, is_unsigned(x.dtype()) ? DType::kUint8 : DType::kInt8);
  };
  change_input(r, kData, to_bytes);
  change_input(r, kZeroPoint, to_bytes);
}

void dequantize_bytes_without_blocks(Rewrite& r) {
  without_blocks(r);
  widen_weights<4>(r);
}

constexpr Step kQuantizeSteps[] = {
    {"DequantizeLinear", 13, nullptr, per_tensor_only},
    {"DequantizeLinear", 19, nullptr, dequantize_to_float},
    {"DequantizeLinear", 21, nullptr, dequantize_bytes_without_blocks},
    {"DequantizeLinear", 23, nullptr, type_by_scale},
    {"DequantizeLinear", 25, nullptr, widen_weights<2>},
    {"QuantizeLinear", 13, nullptr, per_tensor_only},
    {"QuantizeLinear", 19, with_operands_of_one_type, quantize_from_float},
    {"QuantizeLinear", 21, nullptr, type_by_zero_point},
    {"QuantizeLinear", 23, state_precision, divide_in_float},
    retyped("QuantizeLinear", 24),
    retyped("QuantizeLinear", 25),
    retyped("QuantizeLinear", 28),
};

}  // namespace

Steps quantize_steps() { return kQuantizeSteps; }

}  // namespace nnferry::opset
