// Folds a per-channel scale or shift into the weights of the adjacent layer.

#include <algorithm>
#include <cmath>
#include <limits>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "rewrite/recognize/recognize.h"
#include "simplify/pass.h"
#include "simplify/passes/affine.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

// Weights seen as [groups, repeats, channels of a group, run].
struct ChannelLayout {
  int64_t groups;
  int64_t repeats;
  int64_t channels;
  int64_t run;

  int64_t count() const { return groups * channels; }
};

enum class Side { kInput, kOutput };

std::optional<ChannelLayout> layout_of(const Node& layer, const Tensor& weights, Side side) {
  if (weights.rank() < 2 || weights.size() == 0) return std::nullopt;
  const NodeOperands op(layer);
  const bool is_matrix = layer.is("Gemm") || layer.is("MatMul");
  if (is_matrix && weights.rank() != 2) return std::nullopt;
  const int64_t groups = is_matrix ? 1 : op.integer("group");
  const int64_t rows = weights.dim(0), columns = weights.dim(1), window = weights.size() / rows / columns;
  if (groups < 1 || rows % groups != 0) return std::nullopt;
  const bool rows_are_outputs = layer.is("Conv") || (layer.is("Gemm") && op.flag("transB"));
  if (rows_are_outputs == (side == Side::kOutput)) return ChannelLayout{1, 1, rows, columns * window};
  return ChannelLayout{groups, rows / groups, columns, window};
}

// Smaller weights have decayed to nothing in training, and may turn denormal.
template <class T>
constexpr T kLeastWeight = std::numeric_limits<T>::min() * (1 << 20);

// Training leaves some BatchNormalization channels dead: the scale is tiny, and only the bias matters.
bool is_dead_channel(const Affine& affine, int64_t channel) {
  return affine.normalizes && is_moderate(affine.shift[channel]) && affine.shift[channel] != 0;
}

template <class T>
Tensor scaled(const Tensor& weights, const ChannelLayout& layout, const Affine& affine) {
  using Limits = std::numeric_limits<T>;
  const Elements<T> source = weights.as<T>();
  std::vector<T> result(source.size());
  std::vector<T> least(layout.count());
  for (int64_t channel = 0; channel < layout.count(); ++channel)
    least[channel] = affine.scale[channel] == 0 || is_dead_channel(affine, channel) ? 0 : Limits::min();
  int out_of_range = 0;
  size_t next = 0;
  for (int64_t row = 0; row < layout.groups * layout.repeats; ++row) {
    const int64_t first = row / layout.repeats * layout.channels;
    for (int64_t channel = first; channel < first + layout.channels; ++channel) {
      const T factor = static_cast<T>(affine.scale[channel]);
      const T floor = least[channel];
      for (const size_t end = next + layout.run; next < end; ++next) {
        const T product = source[next] * factor;
        out_of_range |= static_cast<int>(!(std::abs(product) <= Limits::max()));
        out_of_range |= static_cast<int>(std::abs(product) < floor) &
                        static_cast<int>(std::abs(source[next]) >= kLeastWeight<T>);
        result[next] = product;
      }
    }
  }
  require(out_of_range == 0, "a scaled weight would overflow or vanish");
  return Tensor::of(weights.shape(), std::move(result));
}

Value* scaled_weights(Edit& e, Value* weights, const ChannelLayout& layout, const Affine& affine) {
  if (!affine.scales()) return weights;
  require(growth_of_copy(weights) <= e.max_growth(), "the weights are shared");
  const Tensor& tensor = *stored_constant(weights);
  const auto scale = tensor.dtype() == DType::kFloat ? scaled<float> : scaled<double>;
  return e.constant(scale(tensor, layout, affine), weights->name());
}

Value* row_like(Edit& e, const Value* like, std::vector<double> numbers) {
  require(bit_width(Edit::dtype(like)) >= 32, "a merged constant would round too coarsely");
  const Ints shape = {std::ssize(numbers)};
  return e.constant(finite_tensor(Edit::dtype(like), shape, std::move(numbers)));
}

bool is_linear_layer(const Node& node) {
  return is_any_of(node, {"Conv", "ConvTranspose", "Gemm", "MatMul"}) &&
         stored_constant(node.input(1)) != nullptr && !reads_dequantized(node);
}

// The axis of a layer's input or output that holds the channels.
int64_t channel_axis(const Node& layer, Side side) {
  if (layer.is("MatMul")) return Edit::rank(layer.input(0)) - 1;
  return side == Side::kInput && layer.is("Gemm") && NodeOperands(layer).flag("transA") ? 0 : 1;
}

void merge_into_layer_before(Edit& e, const Node& layer) {
  const auto layout = layout_of(layer, *stored_constant(layer.input(1)), Side::kOutput);
  if (!layout) return;
  const auto affine = read_affine(e.node(), channel_axis(layer, Side::kOutput), layout->count());
  std::optional<std::vector<double>> bias = stored_row(layer.input(2), layout->count());
  if (!affine || !bias) return;
  const double beta = layer.is("Gemm") ? NodeOperands(layer).real("beta") : 1;
  for (double& offset : *bias) offset *= beta;
  if (!affine->can_follow(*bias, e.node().output())) return;
  std::string op_type = layer.op_type;
  if (layer.is("MatMul") && affine->shifts()) {
    if (Edit::rank(layer.input(0)) != 2) return;
    op_type = "Gemm";
  }

  Values inputs = {layer.input(0), scaled_weights(e, layer.input(1), *layout, *affine)};
  if (layer.input(2) != nullptr || affine->shifts()) {
    for (size_t i = 0; i < bias->size(); ++i) (*bias)[i] = (*bias)[i] * affine->scale[i] + affine->shift[i];
    inputs.push_back(row_like(e, layer.input(1), *bias));
  }
  e.replace_with({e.op(op_type, inputs, attributes_without(layer, {"beta"}))});
}

// A shift is not folded: it would not apply to the padding, and sums of uncentred values round worse.
void merge_into_layer_after(Edit& e, const Node& step) {
  const Node& layer = e.node();
  const auto layout = layout_of(layer, *stored_constant(layer.input(1)), Side::kInput);
  if (!layout) return;
  const auto affine = read_affine(step, channel_axis(layer, Side::kInput), layout->count());
  if (!affine || affine->shifts() || !affine->can_follow({}, layer.output())) return;
  Value* weights = scaled_weights(e, layer.input(1), *layout, *affine);
  Values inputs(layer.inputs().begin(), layer.inputs().end());
  inputs[0] = affine_input(step);
  inputs[1] = weights;
  e.replace_with({e.op(layer.op_type, inputs, layer.attributes())});
}

void merge_with_batch_normalization(Edit& e, const Node& norm, const Node& step, Side side) {
  const int64_t count = stored_constant(norm.input(1))->size();
  const std::optional<Affine> affine = read_affine(step, 1, count);
  std::optional<Statistics> merged = read_statistics(norm, stored_constant);
  if (!affine || !merged || !std::ranges::all_of(affine->scale, is_moderate)) return;
  const Value* result = e.node().output();
  const bool can_merge = side == Side::kOutput ? affine->can_follow(merged->terms(), result)
                                               : Affine{merged->factors(), merged->terms(), true}.can_follow(
                                                     affine->shift, result);
  if (!can_merge) return;

  // A step after it moves the bias, and one before it the mean.
  const size_t position = side == Side::kOutput ? 2 : 3;
  std::vector<double>& offset = side == Side::kOutput ? merged->bias : merged->mean;
  for (int64_t i = 0; i < count; ++i) {
    const double factor = affine->scale[i], term = affine->shift[i];
    merged->scale[i] *= factor;
    offset[i] = side == Side::kOutput ? offset[i] * factor + term : (offset[i] - term) / factor;
  }
  // Runtimes multiply first, so a large mean must stay a step of its own.
  if (!merged->can_multiply_first()) return;
  Values inputs(norm.inputs().begin(), norm.inputs().end());
  if (side == Side::kInput) inputs[0] = affine_input(step);
  inputs[1] = row_like(e, inputs[1], merged->scale);
  inputs[position] = row_like(e, inputs[position], offset);
  e.replace_with({e.op("BatchNormalization", inputs, norm.attributes())});
}

// Runtimes fuse these formulas only while they are whole, which saves far more time than one Mul takes.
bool ends_activation(const Node& step) {
  return match_gelu(step, stored_constant) || match_hard_swish(step, stored_constant);
}

void merge_scales(Edit& e) {
  const Node& node = e.node();
  if (node.output() == nullptr) return;
  if (is_linear_layer(node)) {
    const Node* step = sole_producer(node.input(0));
    if (step != nullptr && affine_input(*step) != nullptr && !reads_dequantized(*step) &&
        !ends_activation(*step))
      merge_into_layer_after(e, *step);
    return;
  }
  const Node* before = sole_producer(affine_input(node));
  if (before == nullptr) return;
  if (is_linear_layer(*before)) return merge_into_layer_before(e, *before);
  if (affine_input(*before) == nullptr || reads_dequantized(*before)) return;
  if (before->is("BatchNormalization"))
    return merge_with_batch_normalization(e, *before, node, Side::kOutput);
  if (node.is("BatchNormalization")) merge_with_batch_normalization(e, node, *before, Side::kInput);
}

}  // namespace

Pass scales_pass() {
  return {.name = "scales",
          .summary = "Folds BatchNormalization, scales and biases into weights and into each other",
          .rule = merge_scales};
}

}  // namespace nnferry::simplify
