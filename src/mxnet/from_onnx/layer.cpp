#include "mxnet/from_onnx/onnx_node.h"
#include "mxnet/from_onnx/shaping.h"
#include "ops/tensor/movement.h"

namespace nnferry::mxnet::from_onnx {
namespace {

// Input 1 in the layout of FullyConnected's weight: (outputs, inputs).
Sym dense_weight(const OnnxNode& n, bool is_transposed) {
  if (is_transposed) return n.real_sym(1);
  if (!n.input(1).constant) return n.real_sym(1).apply("transpose");
  return n.builder().constant(transpose(n.constant(1), Ints{1, 0}), n.node().input(1)->name());
}

Sym dense(const Sym& x, const Syms& parameters, const Dim& outputs) {
  return x.apply("FullyConnected",
                 {{"num_hidden", fixed(outputs)}, {"no_bias", parameters.size() == 1}, {"flatten", false}},
                 parameters);
}

Syms gemm(const OnnxNode& n, const char*) {
  const Sym a = n.flag("transA") ? n.real_sym(0).apply("transpose") : n.real_sym(0);
  const Dim& outputs = n.result_shape()[1];
  const double alpha = n.real("alpha");
  const double beta = n.has_input(2) ? n.real("beta") : 0;
  if (alpha == 1 && beta == 1 && outputs.is_constant() && n.shape(2) == Shape{outputs})
    return {dense(a, {dense_weight(n, n.flag("transB")), n.sym(2)}, outputs)};
  Sym y = a.apply("dot", {{"transpose_b", n.flag("transB")}}, {n.sym(1)});
  if (alpha != 1) y = y.with("_mul_scalar", alpha);
  if (beta == 0) return {y};
  return {y.with("broadcast_add", beta == 1 ? n.sym(2) : n.sym(2).with("_mul_scalar", beta))};
}

Syms matmul(const OnnxNode& n, const char*) {
  if (n.input(1).constant && n.rank(1) == 2 && n.rank(0) >= 2)
    return {dense(n.real_sym(0), {dense_weight(n, false)}, n.shape(1)[1])};

  // A vector counts as a matrix, and batch_dot does not broadcast.
  const Shape a = n.rank(0) == 1 ? concatenate({1}, n.shape(0)) : n.shape(0);
  const Shape b = n.rank(1) == 1 ? concatenate(n.shape(1), {1}) : n.shape(1);
  const Shape batch = broadcast(part_of(a, 0, std::ssize(a) - 2), part_of(b, 0, std::ssize(b) - 2));
  const auto stacked = [&](size_t position, const Shape& shape) {
    const Shape whole = concatenate(batch, {shape[shape.size() - 2], shape.back()});
    return expanded(reshaped(n.real_sym(position), n.shape(position), shape), shape, whole);
  };
  const Sym left = stacked(0, a);
  const Sym y = left.with(batch.empty() ? "dot" : "batch_dot", stacked(1, b));
  if (n.rank(0) > 1 && n.rank(1) > 1) return {y};
  return {reshaped(y, concatenate(batch, {a[a.size() - 2], b.back()}), n.result_shape())};
}

Syms batch_normalization(const OnnxNode& n, const char*) {
  if (n.flag("training_mode")) unsupported("it is in training mode");
  if (n.rank(0) < 2) unsupported("its input has no channels");
  const Sym x = n.float_sym(0);
  const auto statistic = [&](size_t position) {
    return n.builder().statistic(n.constant(position).cast(x.dtype), n.node().input(position)->name());
  };
  return {x.apply("BatchNorm", {{"eps", n.real("epsilon")}, {"fix_gamma", false}, {"use_global_stats", true}},
                  {n.float_sym(1), n.float_sym(2), statistic(3), statistic(4)})};
}

Syms instance_normalization(const OnnxNode& n, const char*) {
  if (n.rank(0) < 3) unsupported("its input has no spatial axis");
  return {n.float_sym(0).apply("InstanceNorm", {{"eps", n.real("epsilon")}}, {n.sym(1), n.sym(2)})};
}

Syms layer_normalization(const OnnxNode& n, const char*) {
  const Shape row = {n.shape(0).back()};
  const bool is_plain =
      n.axis() == n.rank(0) - 1 && n.shape(1) == row && (!n.has_input(2) || n.shape(2) == row);
  if (!is_plain || n.needs(1) || n.needs(2)) unsupported("MXNet normalizes one axis, with a scale along it");
  const Sym beta = n.has_input(2) ? n.sym(2) : n.sym(1).apply("zeros_like");
  return {n.real_sym(0).apply("LayerNorm", {{"axis", -1}, {"eps", n.real("epsilon")}}, {n.sym(1), beta})};
}

Syms lrn(const OnnxNode& n, const char*) {
  if (n.rank(0) != 4 || n.integer("size") % 2 == 0) unsupported("MXNet needs images and an odd size");
  return {n.float_sym(0).apply("LRN", {{"nsize", n.integer("size")},
                                       {"alpha", n.real("alpha")},
                                       {"beta", n.real("beta")},
                                       {"knorm", n.real("bias")}})};
}

constexpr Translation kLayerTranslations[] = {
    {"BatchNormalization", batch_normalization},       {"Gemm", gemm},
    {"InstanceNormalization", instance_normalization}, {"LRN", lrn},
    {"LayerNormalization", layer_normalization},       {"MatMul", matmul},
};

}  // namespace

Translations layer_translations() { return kLayerTranslations; }

}  // namespace nnferry::mxnet::from_onnx
