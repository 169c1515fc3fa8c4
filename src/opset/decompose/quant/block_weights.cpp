// com.microsoft's products and lookups with weights that are quantized in blocks.

#include "ops/quant/bnb4_tables.h"
#include "ops/tensor/movement.h"
#include "opset/rules.h"
#include "opset/shared/indices.h"
#include "opset/shared/packed_weights.h"

namespace nnferry::opset {
namespace {

// ONNX Runtime fuses a MatMul with the DequantizeLinear right before it, and then rounds the activations to
// int8. So only a node that allows that is written in this way. For the others, a Transpose comes between.
Term nbits_weights(Rewrite& r) {
  constexpr int64_t kAllowsInt8 = 4;
  const int64_t k = r.integer("K");
  const int64_t n = r.integer("N");
  if (product(r.input("B").shape()) == 0)
    return size_list(r, {k, n}).apply("ConstantOfShape", {},
                                      {{"value", Tensor::zeros(r.input("A").dtype(), {1})}});
  const BlockWeights weights = {n,
                                k,
                                r.integer("bits"),
                                r.integer("block_size"),
                                r.input("B"),
                                r.input("scales"),
                                r.optional_input("zero_points"),
                                r.optional_input("g_idx")};
  if (r.integer("accuracy_level") == kAllowsInt8) return weights.values(r, true);
  return r.term(r.op("Transpose", {weights.values(r, false)}, {{"perm", Ints{1, 0}}}));
}

Values matmul_nbits(Rewrite& r) {
  if (r.flag("weight_prepacked")) unsupported("the weights are packed for ONNX Runtime's CUDA kernels");
  const Term product = r.input("A").apply("MatMul", {as_target_stores(r, nbits_weights(r))});
  return {r.has("bias") ? product + r.input("bias") : product};
}

Values matmul_bnb4(Rewrite& r) {
  const Bnb4Table& numbers = r.integer("quant_type") == 0 ? kFp4Table : kNf4Table;
  std::vector<float> pairs;
  for (int byte = 0; byte < 256; ++byte) pairs.insert(pairs.end(), {numbers[byte / 16], numbers[byte % 16]});

  const int64_t count = checked_multiply(r.integer("N"), r.integer("K"));
  const int64_t block_bytes = r.integer("block_size") / 2;
  Term bytes = r.input("B").reshape({-1});
  if (const int64_t begun = bytes.fixed_size(0) % block_bytes; begun > 0)
    bytes = concat({bytes, r.term(r.constant(Tensor::zeros(DType::kUint8, {block_bytes - begun})))}, 0);
  const Term blocks = unpacked(bytes.reshape({-1, block_bytes}), Tensor::of({256, 2}, std::move(pairs))) *
                      r.input("absmax").cast(DType::kFloat).reshape({-1, 1});
  const Term rows = blocks.reshape({-1})
                        .slice(0, 0, count)
                        .reshape({r.integer("N"), r.integer("K")})
                        .cast(r.input("A").dtype());
  return {
      r.input("A").apply("MatMul", {as_target_stores(r, r.flag("transB") ? rows.transpose({1, 0}) : rows)})};
}

// Gather takes no type of fewer than 8 bits, and many runtimes no float8. So values are gathered as bytes.
struct ValuesInBytes {
  Term bytes;
  Tensor table;  // for `unpacked`

  static ValuesInBytes of(Rewrite& r, std::string_view name, bool gathers_along_last_axis) {
    const Term given = r.input(name);
    const DType type = given.dtype();
    if (type == DType::kUint8) return {given, field_table(r.integer("bits"))};
    const Tensor values = r.tensor(name).value();
    const bool has_pairs = bit_width(type) == 4 && values.dim(-1) % 2 == 0 && !gathers_along_last_axis;
    Ints shape = values.shape();
    shape.back() /= has_pairs ? 2 : 1;
    const Tensor bytes = Tensor::from_bytes(
        DType::kUint8, shape, Bytes::adopt(std::string(has_pairs ? values.raw() : values.bytes())));

    const Tensor all_bytes = Tensor::vector(iota(256)).cast(DType::kUint8);
    const Tensor meanings =
        Tensor::from_raw(type, {256, 8 / bit_width(type)}, Bytes::adopt(std::string(all_bytes.raw())))
            .cast(DType::kFloat);
    return {r.term(r.constant(bytes)), has_pairs ? meanings : narrow(meanings, 1, 0, 1)};
  }
};

// The dequantized slices at these indices, which are in range and not negative.
Term dequantized_slices(Rewrite& r, Term indices) {
  const Term data = r.input("data");
  const int64_t axis = normalize_axis(r.integer("gather_axis"), data.rank());
  const int64_t quantized = normalize_axis(r.integer("quantize_axis"), data.rank());
  const int64_t block_size = r.integer("block_size") != 0 ? r.integer("block_size") : INT32_MAX;
  const auto look_up = [&](std::string_view name, Term rows) {
    const ValuesInBytes stored = ValuesInBytes::of(r, name, axis == data.rank() - 1);
    return unpacked(take(stored.bytes, axis, rows), stored.table);
  };
  const Term steps = look_up("data", indices);
  const auto for_each_step = [&](Term parameter) {
    if (quantized == axis) return parameter;
    const int64_t along = quantized < axis ? quantized : quantized + indices.rank() - 1;
    return take(parameter, along, positions(steps.size(along)) / block_size);
  };

  const Term scales = r.input("scales");
  const Term rows = quantized == axis ? indices / block_size : scales.dim(axis) == 1 ? indices * 0 : indices;
  const Term offsets = r.has("zero_points")            ? for_each_step(look_up("zero_points", rows))
                       : data.dtype() == DType::kUint8 ? steps.like(1 << (r.integer("bits") - 1))
                                                       : steps.like(0);
  const Term factors = for_each_step(take(scales, axis, rows).cast(DType::kFloat));
  return ((steps - offsets) * factors).cast(scales.dtype());
}

// An index that is out of range gives zeros.
Values gather_block_quantized(Rewrite& r) {
  const Term data = r.input("data");
  const int64_t axis = normalize_axis(r.integer("gather_axis"), data.rank());
  const Term given = r.input("indices").cast(DType::kInt64);
  const Term size = length_of(data, axis);
  const Term counted_from_front = from_front(given, size);
  const Term is_inside = one_if_negative(counted_from_front - size) - one_if_negative(counted_from_front);
  const Term indices = counted_from_front * is_inside;
  const Term slices = r.target().float_weights
                          ? take(as_target_stores(r, dequantized_slices(r, positions(size))), axis, indices)
                          : dequantized_slices(r, indices);
  return {slices * is_inside.cast(slices.dtype()).unsqueeze(iota(data.rank() - 1 - axis, given.rank()))};
}

constexpr Decomposition kBlockWeightsDecompositions[] = {
    {"GatherBlockQuantized", gather_block_quantized, "com.microsoft"},
    {"MatMulBnb4", matmul_bnb4, "com.microsoft"},
    {"MatMulNBits", matmul_nbits, "com.microsoft"},
};

}  // namespace

Decompositions block_weights_decompositions() { return kBlockWeightsDecompositions; }

}  // namespace nnferry::opset
