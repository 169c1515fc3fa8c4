#include "base/budget.h"
#include "base/options.h"
#include "mxnet/to_onnx/math/formulas.h"
#include "mxnet/to_onnx/shared/axes.h"
#include "mxnet/to_onnx/shared/shape_checks.h"
#include "mxnet/to_onnx/shared/values.h"
#include "mxnet/to_onnx/translation.h"

namespace nnferry::mxnet {
namespace {

Value* ones_like(Builder& b, const Value* vector) {
  const std::optional<int64_t> count = b.dim(vector, 0).constant();
  if (!count) unsupported("the number of channels is free; fix it with {}", Option::kShape);
  return b.constant(Tensor::vector(std::vector<float>(affordable<float>(*count), 1)).cast(b.dtype(vector)));
}

Value* batch_norm(Builder& b, MxNode& n) {
  // Inference always uses the running statistics, and has none of the outputs after the first.
  n.ignore({"momentum", "use_global_stats", "output_mean_var", "cudnn_off"});
  const Term x(b, n.input(0));
  const int64_t axis = normalize_axis(n.integer("axis", 1), x.rank());
  const Dim channels = b.dim(n.weight(1, unknown_shape(1)), 0);
  require_width(x.dim(axis), channels, "channels");

  // MXNet normalizes float16 in float32, where a variance cannot overflow.
  Values inputs = {with_axes_swapped(at_least_float32(x), 1, axis)};
  for (size_t position = 1; position <= 4; ++position) {
    inputs.push_back(in_precision_of(b, n.weight(position, {channels}), inputs[0]));
  }
  if (n.flag("fix_gamma", true)) inputs[1] = ones_like(b, inputs[1]);
  Value* y = b.op("BatchNormalization", inputs, {{"epsilon", n.real("eps", 1e-3)}});
  return with_axes_swapped({b, y}, 1, axis).cast(x.dtype());
}

Value* batch_norm_with_relu(Builder& b, MxNode& n) { return b.op("Relu", {batch_norm(b, n)}); }

Value* synchronized_batch_norm(Builder& b, MxNode& n) {
  n.ignore({"ndev", "key"});
  return batch_norm(b, n);
}

// Input 1 or 2, which scales or shifts `count` channels of x.
Term affine_weight(MxNode& n, size_t position, const Dim& count, Term x) {
  return Term(x.builder(), n.weight(position, {count})).cast(x.dtype());
}

// Reshapes a vector so that it broadcasts along an axis that has `later` axes after it.
Term with_trailing_axes(Term vector, int64_t later) { return vector.unsqueeze(iota(later, 1)); }

struct Standardized {
  Term data;
  Term mean;
  Term deviation;
};

Standardized standardized(Term x, int64_t axis, double epsilon) {
  const Term mean = x.reduce("ReduceMean", {axis});
  const Term centred = x - mean;
  const Term deviation = ((centred * centred).reduce("ReduceMean", {axis}) + epsilon).apply("Sqrt");
  return {centred / deviation, mean, deviation};
}

NodeOutputs with_statistics(Term y, Term mean, Term deviation) {
  NodeOutputs outputs(y);
  outputs.push_back({mean.cast(y.dtype()), "mean"});
  outputs.push_back({deviation.cast(y.dtype()), "std"});
  return outputs;
}

NodeOutputs layer_norm(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  const int64_t axis = normalize_axis(n.integer("axis", -1), x.rank());
  const int64_t later = x.rank() - 1 - axis;
  const Term scale = with_trailing_axes(affine_weight(n, 1, x.dim(axis), x), later);
  const Term shift = with_trailing_axes(affine_weight(n, 2, x.dim(axis), x), later);
  const double epsilon = n.real("eps", 1e-5);
  if (!n.flag("output_mean_var") && later == 0)
    return {x.apply("LayerNormalization", {scale, shift}, {{"epsilon", epsilon}})};
  const auto [data, mean, deviation] = standardized(at_least_float32(x), axis, epsilon);
  return with_statistics(data.cast(x.dtype()) * scale + shift, mean, deviation);
}

NodeOutputs group_norm(Builder& b, MxNode& n) {
  n.ignore({"output_mean_var"});
  const Term x(b, n.input(0));
  const int64_t groups = n.positive("num_groups", 1);
  const int64_t channels = x.fixed_size(1);
  require(channels % groups == 0, "its {} channels do not form {} groups", channels, groups);
  const Term rows = at_least_float32(x).reshape({0, groups, -1});
  const auto [data, mean, deviation] = standardized(rows, 2, n.real("eps", 1e-5));
  // MXNet 1 scales each group, and MXNet 2 each channel.
  const int64_t count = b.dim(n.input(1), 0) == channels ? channels : groups;
  const Term scale = with_trailing_axes(affine_weight(n, 1, count, rows), 1);
  const Term shift = with_trailing_axes(affine_weight(n, 2, count, rows), 1);
  const Term y = (data.reshape({0, count, -1}) * scale + shift).cast(x.dtype());
  const Term shaped = y.reshape({x.sizes(0, x.rank())});
  const Term means = mean.squeeze({2});
  return with_statistics(shaped, means, deviation.squeeze({2}));
}

Value* instance_norm(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  return x.apply("InstanceNormalization",
                 {affine_weight(n, 1, x.dim(1), x), affine_weight(n, 2, x.dim(1), x)},
                 {{"epsilon", n.real("eps", 1e-3)}});
}

Value* l2_normalization(Builder& b, MxNode& n) {
  const Term x = at_least_float32({b, n.input(0)});
  const std::string_view mode = n.choice("mode", {"instance", "channel", "spatial"}, "instance");
  const int64_t first = mode == "spatial" ? 2 : 1;
  require_least_rank(x, first + 1);
  const Term squares = x.reduce("ReduceSumSquare", iota(mode == "channel" ? 1 : x.rank() - first, first));
  return (x / (squares + n.real("eps", 1e-10)).apply("Sqrt")).cast(b.dtype(n.input(0)));
}

Value* local_response_norm(Builder& b, MxNode& n) {
  const int64_t size = n.positive("nsize");
  require(size % 2 == 1, "nsize is {}; MXNet needs an odd number", size);
  return b.op("LRN", {n.input(0)},
              {{"size", size},
               {"alpha", n.real("alpha", 1e-4)},
               {"beta", n.real("beta", 0.75)},
               {"bias", n.real("knorm", 2)}});
}

}  // namespace

Translations normalization_translations() {
  return {
      {"BatchNorm", batch_norm, expects_its_output, data_then_weights},
      {"GroupNorm", group_norm, expects_its_output, data_then_weights},
      {"InstanceNorm", instance_norm, expects_its_output, data_then_weights},
      {"L2Normalization", l2_normalization, expects_its_output},
      {"LRN", local_response_norm, expects_its_output},
      {"LayerNorm", layer_norm, expects_its_output, data_then_weights},
      {"_contrib_BatchNormWithReLU", batch_norm_with_relu, expects_its_output, data_then_weights},
      {"_contrib_SyncBatchNorm", synchronized_batch_norm, expects_its_output, data_then_weights},
  };
}

}  // namespace nnferry::mxnet
