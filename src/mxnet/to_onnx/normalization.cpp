#include "mxnet/to_onnx/idioms.h"
#include "mxnet/to_onnx/translation.h"

namespace nnferry::mxnet {
namespace {

Value* ones_like(Builder& b, const Value* vector) {
  const std::optional<int64_t> count = b.dim(vector, 0).constant();
  if (!count) unsupported("the number of channels is free; fix it with --shape");
  return b.constant(Tensor::vector(std::vector<float>(*count, 1)).cast(b.dtype(vector)));
}

Value* batch_norm(Builder& b, MxNode& n) {
  // Inference always uses the running statistics, and has none of the outputs after the first.
  n.ignore({"momentum", "use_global_stats", "output_mean_var", "cudnn_off"});
  Value* x = n.input(0);
  const int64_t axis = normalize_axis(n.integer("axis", 1), b.rank(x));
  const Dim channels = b.dim(n.weight(1, unknown_shape(1)), 0);
  require_width(b.dim(x, axis), channels, "channels");

  // MXNet normalizes float16 in float32, where a variance cannot overflow.
  const DType dtype = b.dtype(x);
  Values inputs = {
      with_axes_swapped(b, cast_to(b, x, dtype == DType::kFloat16 ? DType::kFloat : dtype), 1, axis)};
  for (size_t position = 1; position <= 4; ++position) {
    inputs.push_back(in_precision_of(b, n.weight(position, {channels}), inputs[0]));
  }
  if (n.flag("fix_gamma", true)) inputs[1] = ones_like(b, inputs[1]);
  Value* y = b.op("BatchNormalization", inputs, {{"epsilon", n.real("eps", 1e-3)}});
  return cast_to(b, with_axes_swapped(b, y, 1, axis), dtype);
}

}  // namespace

Translations normalization_translations() {
  return {
      {"BatchNorm", batch_norm, expects_its_output, data_then_weights},
  };
}

}  // namespace nnferry::mxnet
