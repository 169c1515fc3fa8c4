// com.microsoft's operators on quantized values, as float operators between DequantizeLinear and
// QuantizeLinear.

#include "opset/rules.h"
#include "opset/shared/axes.h"
#include "opset/shared/quantization.h"

namespace nnferry::opset {
namespace {

constexpr DType kFloat = DType::kFloat;

// The scale is input `position`, and the zero point, if any, follows it.
Values scaling_at(Rewrite& r, size_t position, DType type) {
  const Value* zero_point = r.node().input(position + 1);
  return {as_scalar(r.input(position)),
          zero_point != nullptr ? as_scalar(r.input(position + 1)) : r.scalar(0, type)};
}

Term values_at(Rewrite& r, size_t position) {
  const Term quantized = r.input(position);
  return quantized.apply("DequantizeLinear", scaling_at(r, position + 1, quantized.dtype()));
}

Values quantized_result(Rewrite& r, Term values, size_t scale) {
  return {values.apply("QuantizeLinear", scaling_at(r, scale, Builder::dtype(r.node().output())))};
}

Values elementwise(Rewrite& r, const std::string& op_type) {
  const Term a = values_at(r, 0);
  return quantized_result(r, binary(op_type, a, values_at(r, 3)), 6);
}

Values add(Rewrite& r) { return elementwise(r, "Add"); }
Values mul(Rewrite& r) { return elementwise(r, "Mul"); }
Values quantized_sigmoid(Rewrite& r) { return quantized_result(r, values_at(r, 0).apply("Sigmoid"), 3); }

Values quantized_leaky_relu(Rewrite& r) {
  return quantized_result(r, values_at(r, 0).apply("LeakyRelu", {}, {{"alpha", r.real("alpha")}}), 3);
}

// ONNX Runtime's kernel rounds 1 / scale down to an integer, so the output scale is adjusted to match.
Values quantized_softmax(Rewrite& r) {
  const int opset = r.integer("opset") < 13 ? 12 : 13;
  const Term shares = r.term(r.op_at(opset, "Softmax", {values_at(r, 0)}, {{"axis", r.integer("axis")}}));
  Values scaling = scaling_at(r, 3, r.input(0).dtype());
  scaling[0] = 1 / (1 / r.term(scaling[0])).apply("Floor");
  return {shares.apply("QuantizeLinear", scaling)};
}

Values concatenation(Rewrite& r) {
  std::vector<Term> parts;
  for (size_t position = 2; position < r.node().inputs().size(); position += 3)
    parts.push_back(values_at(r, position));
  return quantized_result(r, concat(parts, r.integer("axis")), 0);
}

Values quantized_where(Rewrite& r) {
  const Term then = values_at(r, 1);
  return quantized_result(r, where(r.input("condition"), then, values_at(r, 4)), 7);
}

Values pooled(Rewrite& r, const std::string& op_type) {
  Attributes attributes = r.node().attributes();
  std::erase_if(attributes, [](const Attribute& attribute) { return attribute.name == "channels_last"; });
  const int64_t channels = r.flag("channels_last") ? -1 : 1;
  const Term means = move_axis(values_at(r, 0), channels, 1).apply(op_type, {}, attributes);
  return quantized_result(r, move_axis(means, 1, channels), 3);
}

// ONNX Runtime's kernel counts what 'ceil_mode' adds as padding in the divisor. AveragePool does not.
Values average_pool(Rewrite& r) {
  if (r.flag("ceil_mode") && r.flag("count_include_pad"))
    unsupported("with both 'ceil_mode' and 'count_include_pad', AveragePool would divide by another count");
  return pooled(r, "AveragePool");
}

Values global_average_pool(Rewrite& r) { return pooled(r, "GlobalAveragePool"); }

// MatMulInteger times `scale`, plus the input at position `bias` if the node has it.
Values scaled_sums(Rewrite& r, const Values& operands, Term scale, size_t bias) {
  const Term product = r.term(r.op("MatMulInteger", operands)).cast(kFloat) * scale;
  const Term sum = r.node().input(bias) != nullptr ? product + r.input(bias).cast(kFloat) : product;
  return {sum.cast(Builder::dtype(r.node().output()))};
}

Values matmul_integer_to_float(Rewrite& r) {
  Term a_scale = r.input(2).cast(kFloat);
  if (a_scale.rank() == 1 && !is_single(a_scale)) a_scale = a_scale.unsqueeze({1});
  const Node& node = r.node();
  return scaled_sums(r, {r.input(0), r.input(1), node.input(4), node.input(5)},
                     a_scale * r.input(3).cast(kFloat), 6);
}

Values dynamic_quantize_matmul(Rewrite& r) {
  const Values a = r.op_with_outputs(3, "DynamicQuantizeLinear", {r.input(0)});
  return scaled_sums(r, {a[0], r.input(1), a[2], r.node().input(3)}, r.term(a[1]) * r.input(2), 4);
}

Values quantized_gemm(Rewrite& r) {
  const Term a = r.flag("transA") ? r.input("A").transpose({1, 0}) : r.input("A");
  const Term b = r.flag("transB") ? r.input("B").transpose({1, 0}) : r.input("B");
  Term sums = a.apply("MatMulInteger", {b, r.input("a_zero_point"), r.input("b_zero_point")});
  if (r.has("C")) sums = sums + r.input("C");
  const Term scale = r.real("alpha") * r.input("a_scale") * r.input("b_scale");
  const Term values = sums.cast(kFloat) * scale;
  return r.has("y_scale") ? quantized_result(r, values, 7) : Values{values};
}

Values as_standard_operator(Rewrite& r) {
  const Values inputs(r.node().inputs().begin(), r.node().inputs().end());
  return {r.op_at(21, r.node().op_type, inputs, r.node().attributes())};
}

constexpr Decomposition kQuantizedLayersDecompositions[] = {
    {"DequantizeLinear", as_standard_operator, "com.microsoft"},
    {"DynamicQuantizeMatMul", dynamic_quantize_matmul, "com.microsoft"},
    {"MatMulIntegerToFloat", matmul_integer_to_float, "com.microsoft"},
    {"QGemm", quantized_gemm, "com.microsoft"},
    {"QLinearAdd", add, "com.microsoft"},
    {"QLinearAveragePool", average_pool, "com.microsoft"},
    {"QLinearConcat", concatenation, "com.microsoft"},
    {"QLinearGlobalAveragePool", global_average_pool, "com.microsoft"},
    {"QLinearLeakyRelu", quantized_leaky_relu, "com.microsoft"},
    {"QLinearMul", mul, "com.microsoft"},
    {"QLinearSigmoid", quantized_sigmoid, "com.microsoft"},
    {"QLinearSoftmax", quantized_softmax, "com.microsoft"},
    {"QLinearWhere", quantized_where, "com.microsoft"},
    {"QuantizeLinear", as_standard_operator, "com.microsoft"},
};

}  // namespace

Decompositions quantized_layers_decompositions() { return kQuantizedLayersDecompositions; }

}  // namespace nnferry::opset
