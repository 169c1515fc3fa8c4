#include <algorithm>

#include "mxnet/from_onnx/onnx_node.h"
#include "mxnet/from_onnx/shaping.h"

namespace nnferry::mxnet::from_onnx {
namespace {

Syms constant_of_shape(const OnnxNode& n, const char*) {
  return {filled(n.builder(), n.result_shape(), n.tensor("value").value_or(Tensor::scalar(0.0F)))};
}

Syms shape(const OnnxNode& n, const char*) {
  const int64_t rank = n.rank(0);
  const int64_t start = n.integer("start", 0);
  const Sym sizes = n.builder().op("shape_array", {n.sym(0)}, {}, DType::kInt64);
  return {
      sliced(sizes, 0, rank, std::max<int64_t>(start < 0 ? start + rank : start, 0), n.result_shape()[0])};
}

Syms size(const OnnxNode& n, const char*) {
  return {n.builder().op("size_array", {n.sym(0)}, {}, DType::kInt64)};
}

Syms range(const OnnxNode& n, const char*) {
  const Sym like = filled(n.builder(), n.result_shape(), 1, DType::kDouble);
  const Sym steps = like.apply("_contrib_arange_like", {{"axis", 0}}).cast(n.result_type());
  return {steps.with("broadcast_mul", n.sym(2)).with("broadcast_add", n.sym(0))};
}

void note_seed(const OnnxNode& n) {
  if (n.has("seed")) n.note("MXNet has no seed for each operator; call mx.random.seed instead");
}

Sym draw(const OnnxNode& n, const std::string& op, MxAttributes attributes) {
  note_seed(n);
  const DType type = n.result_type();
  const std::optional<Ints> sizes = constant_sizes(n.result_shape());
  if (!sizes || sizes->empty())
    return filled(n.builder(), n.result_shape(), 1, type).apply(op + "_like", attributes);
  attributes.insert(attributes.end(), {{"shape", *sizes}, {"dtype", type_name(type)}});
  return n.builder().op(op, {}, attributes, type);
}

Syms uniform(const OnnxNode& n, const char*) {
  return {draw(n, "_random_uniform", {{"low", n.real("low")}, {"high", n.real("high")}})};
}

Syms normal(const OnnxNode& n, const char*) {
  return {draw(n, "_random_normal", {{"loc", n.real("mean")}, {"scale", n.real("scale")}})};
}

// ONNX takes unnormalized log-probabilities, and MXNet takes probabilities.
Syms multinomial(const OnnxNode& n, const char*) {
  note_seed(n);
  const Sym chances = n.real_sym(0).apply("softmax", {{"axis", 1}});
  const MxAttributes attributes = {{"shape", Ints{n.integer("sample_size")}}, {"dtype", "int32"}};
  return {n.builder().op("_sample_multinomial", {chances}, attributes, DType::kInt32).cast(n.result_type())};
}

constexpr Translation kCreationTranslations[] = {
    {"ConstantOfShape", constant_of_shape},
    {"Multinomial", multinomial},
    {"RandomNormal", normal},
    {"RandomNormalLike", normal},
    {"RandomUniform", uniform},
    {"RandomUniformLike", uniform},
    {"Range", range},
    {"Shape", shape},
    {"Size", size},
};

}  // namespace

Translations creation_translations() { return kCreationTranslations; }

}  // namespace nnferry::mxnet::from_onnx
