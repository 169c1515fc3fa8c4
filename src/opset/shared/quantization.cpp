#include "opset/shared/quantization.h"

namespace nnferry::opset {

bool is_single(Term parameter) { return product(parameter.shape()) == 1; }

Term as_scalar(Term parameter) { return parameter.squeeze(iota(parameter.rank())); }

Term widened(Term x, DType to) {
  const DType from = x.dtype();
  const bool is_recent =
      is_float(from) ? bit_width(from) <= 8 || from == DType::kBfloat16 : bit_width(from) < 8;
  if (!is_recent || !x.fact().constant) return x.cast(to);
  const DType byte = is_unsigned(from) ? DType::kUint8 : DType::kInt8;
  return Term(x.builder(), x.builder().constant(x.fact().constant->cast(is_float(from) ? to : byte)))
      .cast(to);
}

DType quantized_type(Rewrite& quantize) {
  if (const std::optional<Term> zero_point = quantize.optional_input("y_zero_point"))
    return zero_point->dtype();
  const DType stated = dtype_from_code(quantize.integer("output_dtype", 0));
  return stated != DType::kUnknown ? stated : DType::kUint8;
}

DType division_type(Rewrite& quantize) {
  const DType stated = dtype_from_code(quantize.integer("precision", 0));
  if (stated != DType::kUnknown) return stated;
  const DType scale = quantize.input(1).dtype();
  const bool is_half = scale == DType::kFloat16 || scale == DType::kBfloat16;
  return is_half && quantize.node().schema->version >= 23 ? scale : DType::kFloat;
}

}  // namespace nnferry::opset
