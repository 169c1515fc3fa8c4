// ONNX Runtime's convolutions and pooling, with a fused activation or with images in another layout.

#include "base/text.h"
#include "ops/fused/channel_blocks.h"
#include "ops/tensor/movement.h"
#include "opset/rules.h"
#include "opset/shared/axes.h"

namespace nnferry::opset {
namespace {

Term with_fused_activation(Rewrite& r, Term x) {
  const std::string name = r.text("activation", "");
  const std::vector<double> parameters = r.reals("activation_params");
  if (name.empty()) return x;
  if (name == "Relu" || name == "Sigmoid" || name == "Tanh" || name == "HardSwish") return x.apply(name);
  if (name == "LeakyRelu" && parameters.size() == 1) return x.apply(name, {}, {{"alpha", parameters[0]}});
  if (name == "Clip" && parameters.size() == 2)
    return x.apply(name, {x.like(parameters[0]), x.like(parameters[1])});
  if (name == "HardSigmoid" && parameters.size() == 2)
    return x.apply(name, {}, {{"alpha", parameters[0]}, {"beta", parameters[1]}});
  unsupported("the activation {} with {} parameters is not known", quote(name), parameters.size());
}

// Those that the standard operator has too.
Attributes window_attributes(const Rewrite& r) {
  Attributes attributes = r.node().attributes();
  std::erase_if(attributes, [](const Attribute& given) {
    return given.name.starts_with("activation") || given.name == "channels_last";
  });
  return attributes;
}

Term fused_convolution(Rewrite& r, Term x, Term weights, std::optional<Term> addend) {
  const Term y = x.apply("Conv", {weights, r.node().input(2)}, window_attributes(r));
  return with_fused_activation(r, addend ? y + *addend : y);
}

Values fused_conv(Rewrite& r) {
  return {fused_convolution(r, r.input("X"), r.input("W"), r.optional_input("Z"))};
}

// The node's inputs after the first stay as they are.
Values between_transposes(Rewrite& r, const std::string& op_type, bool channels_last) {
  const int64_t channels = channels_last ? -1 : 1;
  const Values others(r.node().inputs().begin() + 1, r.node().inputs().end());
  return {move_axis(move_axis(r.input(0), channels, 1).apply(op_type, others, window_attributes(r)), 1,
                    channels)};
}

Values nhwc_max_pool(Rewrite& r) { return between_transposes(r, "MaxPool", true); }
Values nhwc_quantized_conv(Rewrite& r) {
  return between_transposes(r, "QLinearConv", r.flag("channels_last"));
}

Values nhwc_conv(Rewrite& r) {
  const Term x = move_axis(r.input("X"), -1, 1);
  return {move_axis(fused_convolution(r, x, move_axis(r.input("W"), -1, 1), std::nullopt), 1, -1)};
}

const Ints kBlockLast = {0, 1, 3, 4, 2};

Term to_blocks(Term x) {
  const int64_t block = channels_per_block();
  return x.reshape({0, x.fixed_size(1) / block, block, x.sizes(2, 4)})
      .transpose(kBlockLast)
      .reshape({0, x.sizes(1, 4)});
}

// The image that `to_blocks` has made this one of, or null.
Value* before_blocks(const Value* blocked) {
  const auto source = [](const Value* value, std::string_view op_type) -> Value* {
    return value != nullptr && value->producer() && value->producer()->is(op_type)
               ? value->producer()->input(0)
               : nullptr;
  };
  const Value* moved = source(blocked, "Reshape");
  const Value* split = source(moved, "Transpose");
  Value* image = source(split, "Reshape");
  if (image == nullptr || !image->fact.shape || image->fact.shape != blocked->fact.shape) return nullptr;
  const Attribute* order = moved->producer()->attribute("perm");
  const Shape& x = *image->fact.shape;
  const Shape in_blocks = {x[0], floor_div(x[1], channels_per_block()), channels_per_block(), x[2], x[3]};
  return order != nullptr && order->ints == kBlockLast && split->fact.shape == in_blocks ? image : nullptr;
}

Term from_blocks(Term x) {
  const int64_t block = channels_per_block();
  if (Value* image = x.rank() == 4 ? before_blocks(x) : nullptr) return {x.builder(), image};
  return x.reshape({0, x.fixed_size(1) / block, x.sizes(2, 4), block})
      .transpose({0, 1, 4, 2, 3})
      .reshape({0, x.sizes(1, 4)});
}

Values reorder_input(Rewrite& r) {
  const Term x = move_axis(r.input(0), r.flag("channels_last") ? -1 : 1, 1);
  const int64_t begun = x.fixed_size(1) % channels_per_block();
  if (begun == 0) return {to_blocks(x)};
  return {to_blocks(x.apply("Pad", {r.ints({0, 0, 0, 0, 0, channels_per_block() - begun, 0, 0})}))};
}

Values reorder_output(Rewrite& r) {
  return {move_axis(from_blocks(r.input(0)).slice(1, 0, r.integer("channels")), 1,
                    r.flag("channels_last") ? -1 : 1)};
}

Values blocked_pool(Rewrite& r) {
  return {to_blocks(from_blocks(r.input(0)).apply(r.node().op_type, {}, r.node().attributes()))};
}

// The weights are stored as [filters / block, channels, height, width, block]. If the channels of a group
// fill a block, they are split too, and their position in it comes before that of the filter.
Values blocked_conv(Rewrite& r) {
  const int64_t block = channels_per_block();
  const Tensor stored = r.tensor("W").value();
  const int64_t filters = stored.dim(0);
  const int64_t channels = stored.dim(1);
  const int64_t taps = stored.dim(2) * stored.dim(3);
  const Tensor weights =
      channels < block ? transpose(stored.reshaped({filters / block, channels * taps, block}), {0, 2, 1})
                       : transpose(stored.reshaped({filters / block, channels / block, taps, block, block}),
                                   {0, 4, 1, 3, 2});
  const bool takes_blocks = channels >= block || (channels == 1 && filters == r.integer("group"));
  const Term x = takes_blocks ? from_blocks(r.input("X")) : r.input("X");
  std::optional<Term> addend = r.optional_input("Sum");
  if (addend) addend = from_blocks(*addend);
  return {to_blocks(fused_convolution(r, x, r.term(r.constant(weights.reshaped(stored.shape()))), addend))};
}

Values blocked_upsample(Rewrite& r) {
  Value* scales = r.constant(Tensor::vector(r.integers("scales")).cast(DType::kFloat));
  return {to_blocks(from_blocks(r.input(0))
                        .apply("Resize", {nullptr, scales},
                               {{"mode", r.text("mode")},
                                {"coordinate_transformation_mode", r.text("coordinate_transformation_mode")},
                                {"nearest_mode", "floor"}}))};
}

constexpr Decomposition kLayoutsDecompositions[] = {
    {"FusedConv", fused_conv, "com.microsoft"},
    {"NhwcConv", nhwc_conv, "com.microsoft"},
    {"NhwcMaxPool", nhwc_max_pool, "com.microsoft"},
    {"QLinearConv", nhwc_quantized_conv, "com.microsoft"},
    {"AveragePool", blocked_pool, kBlockedDomain},
    {"Conv", blocked_conv, kBlockedDomain},
    {"GlobalAveragePool", blocked_pool, kBlockedDomain},
    {"GlobalMaxPool", blocked_pool, kBlockedDomain},
    {"MaxPool", blocked_pool, kBlockedDomain},
    {"ReorderInput", reorder_input, kBlockedDomain},
    {"ReorderOutput", reorder_output, kBlockedDomain},
    {"Upsample", blocked_upsample, kBlockedDomain},
};

}  // namespace

Decompositions layouts_decompositions() { return kLayoutsDecompositions; }

}  // namespace nnferry::opset
