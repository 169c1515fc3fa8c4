// ONNX Runtime's operators that add up their inputs and then normalize the last axis.
#include <algorithm>

#include "ops/core/contrib_ops.h"
#include "ops/core/unidirectional_broadcast.h"
#include "ops/nn/bias.h"
#include "ops/nn/embedding_inputs.h"
#include "ops/nn/row_normalization.h"
#include "ops/quant/quantization.h"
#include "ops/tensor/movement.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

void require_width(const Infer& c, std::initializer_list<size_t> inputs, int64_t rank, const Dim& width) {
  for (const size_t input : inputs) {
    if (c.has_input(input)) unify(c.shape(input, rank).back(), width, "the hidden sizes");
  }
}

// norm(input + skip + bias) * gamma + beta
struct SkipLayerNormalization {
  enum Input : size_t { kInput, kSkip, kGamma, kBeta };

  LayerNorm norm;
  size_t bias_input;  // the simplified form has no beta, so its bias comes one earlier

  template <bool kCenters>
  static SkipLayerNormalization read(const Operands& op) {
    return {{-1, op.real("epsilon"), kCenters}, kCenters ? kBeta + 1 : kBeta};
  }

  void infer(Infer& c) const {
    const Shape& x = c.shape(kInput);
    require(x.size() == 2 || x.size() == 3, "the input has shape {}; it must have rank 2 or 3", to_string(x));
    Shape statistics = x;
    statistics.back() = 1;
    for (const size_t output : {0, 3}) c.set_shape(output, x);
    for (const size_t output : {1, 2}) c.set_shape(output, statistics);
    require_broadcasts_to(c.shape(kSkip), x, "skip");
    require_width(c, {kGamma, kBeta, bias_input}, 1, x.back());
  }

  void eval(Eval& c) const {
    const Tensor sum = with_optional_bias(with_bias(c.input(kInput), c.input(kSkip)), c, bias_input);
    const Tensor beta = norm.centers && c.has_input(kBeta) ? c.input(kBeta) : Tensor::scalar(0.0);
    LayerNorm::Result result = norm.apply(sum, c.input(kGamma), beta);
    c.set(0, std::move(result.values));
    c.set(1, std::move(result.means));
    c.set(2, std::move(result.inverse_deviations));
    c.set(3, sum);
  }
};

// norm(words[ids] + positions[position ids] + segments[segment ids]) * gamma + beta
struct EmbedLayerNormalization {
  using enum embedding::Input;

  // In QEmbedLayerNormalization, the three tables, gamma and beta are quantized. Their scales and then their
  // zero points follow the mask, and there are no position ids.
  static constexpr size_t kToScale = 6;
  static constexpr size_t kToZeroPoint = 11;

  LayerNorm norm;
  bool is_quantized;

  template <bool kIsQuantized>
  static EmbedLayerNormalization read(const Operands& op) {
    return {{-1, op.real("epsilon"), true}, kIsQuantized};
  }

  void infer(Infer& c) const {
    require(c.has_input(kSegmentIds) == c.has_input(kSegments),
            "'segment_ids' and 'segment_embedding' must come together");
    const Shape& tokens = c.shape(kIds, 2);
    const Dim& width = c.shape(kWords, 2)[1];
    for (const size_t output : {0, 2}) c.set_shape(output, concatenate(tokens, {width}));
    c.set_shape(1, {tokens[0]});
    require_width(c, {kPositions, kSegments}, 2, width);
    require_width(c, {kGamma, kBeta}, 1, width);
    for (const embedding::Input input : {kSegmentIds, kMask}) {
      if (c.has_input(input)) unify(c.shape(input), tokens, "the shapes of the ids and the mask");
    }
    if (!is_quantized && c.has_input(kPositionIds))
      require_broadcasts_to(c.shape(kPositionIds, 2), tokens, "position_ids");
  }

  // `part` is the input, or some of its rows.
  Tensor as_floats(const Eval& c, embedding::Input input, const Tensor& part) const {
    if (!is_quantized) return part;
    return dequantize(part, {single(c.input(input + kToScale)), single(c.input(input + kToZeroPoint))});
  }

  Tensor look_up(const Eval& c, embedding::Input input, const Tensor& ids) const {
    const Tensor& table = c.input(input);
    const Ints rows = ids.ints();
    for (const int64_t row : rows)
      require(row >= 0 && row < table.dim(0), "id {} is outside the {} rows of its embedding", row,
              table.dim(0));
    return as_floats(c, input, take_along(table, 0, rows).reshaped({ids.dim(0), ids.dim(1), table.dim(1)}));
  }

  void eval(Eval& c) const {
    const Tensor& ids = c.input(kIds);
    const int64_t length = ids.dim(1);
    const Tensor positions = !is_quantized && c.has_input(kPositionIds)
                                 ? c.input(kPositionIds)
                                 : Tensor::of({1, length}, iota(length));
    Tensor sum = with_bias(look_up(c, kWords, ids), look_up(c, kPositions, positions));
    if (c.has_input(kSegments)) sum = with_bias(sum, look_up(c, kSegments, c.input(kSegmentIds)));
    c.set(0,
          norm.apply(sum, as_floats(c, kGamma, c.input(kGamma)), as_floats(c, kBeta, c.input(kBeta))).values);
    c.set(2, sum);

    Ints unmasked(ids.dim(0));
    const Ints mask = c.has_input(kMask) ? c.input(kMask).ints() : Ints{};
    for (int64_t token = 0; token < std::ssize(mask); ++token)
      unmasked[token / length] += mask[token] == 1 ? 1 : 0;
    c.set(1, std::move(unmasked));
  }
};

AxisMap skip_normalization_axes(const AxisQuery& query) { return normalized_from(query, -1); }

AxisMap embedding_axes(const AxisQuery& query) {
  return with_batch_first(query, {{0}, {1}, {7}, {8, 2, true}});
}

constexpr Operator kFusedNormalizationOperators[] = {
    define<SkipLayerNormalization::read<true>>("SkipLayerNormalization", kMicrosoft, OpClass::kNormalization,
                                               skip_normalization_axes),
    define<SkipLayerNormalization::read<false>>("SkipSimplifiedLayerNormalization", kMicrosoft,
                                                OpClass::kNormalization, skip_normalization_axes),
    define<EmbedLayerNormalization::read<true>>("QEmbedLayerNormalization", kMicrosoft,
                                                OpClass::kNormalization, OpClass::kQuantized,
                                                batch_first<0, 1, 7>),
    define<EmbedLayerNormalization::read<false>>("EmbedLayerNormalization", kMicrosoft,
                                                 OpClass::kNormalization, embedding_axes),
};

}  // namespace

Operators fused_normalization_operators() { return kFusedNormalizationOperators; }

}  // namespace nnferry
