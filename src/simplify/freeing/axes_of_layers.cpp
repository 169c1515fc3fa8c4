// Operators whose definition names a batch axis, and products.

#include <algorithm>

#include "ops/math/einsum_equation.h"
#include "simplify/freeing/sample_axes.h"

namespace nnferry::simplify {
namespace {

// An input with the batch in front.
struct Batched {
  size_t position;
  int64_t rank = 0;  // if not 0, the input has a batch axis only at this rank
  bool broadcasts = false;
};
using BatchedInputs = std::vector<Batched>;

constexpr Batched score_bias(size_t position) { return {position, 4, true}; }

std::optional<BatchedInputs> batched_inputs_of_attention(const Node& node) {
  const bool is_standard = node.schema->domain.empty();
  if (node.is("Attention")) return BatchedInputs{{0}, {1}, {2}, score_bias(3), {4}, {5}, {6}};
  if (is_named(node, {"Attention"})) return BatchedInputs{{0}, {3}, score_bias(5)};
  if (is_named(node, {"MultiHeadAttention"}))
    return BatchedInputs{{0}, {1}, {2}, {4}, score_bias(5), {6}, {7}};
  if (is_named(node, {"GroupQueryAttention"}))
    return BatchedInputs{{0}, {1}, {2}, {3}, {4}, {5}, {9}, score_bias(10), {16}};
  if (is_named(node, {"RotaryEmbedding"}))
    return is_standard ? BatchedInputs{{0}, {1, 3}, {2, 3}, {3}} : BatchedInputs{{0}, {1, 2}};
  if (node.is("LinearAttention")) return BatchedInputs{{0}, {1}, {2}, {3}, {4}, {5}};
  if (node.is("TensorScatter")) return BatchedInputs{{0}, {1}, {2}};
  if (is_named(node, {"EmbedLayerNormalization"})) return BatchedInputs{{0}, {1}, {7}, {8, 2, true}};
  return std::nullopt;
}

std::optional<BatchedInputs> batched_inputs(const Guide& g) {
  const Node& node = g.node;
  if (is_named(node,
               {"Col2Im", "Conv", "ConvInteger", "ConvTranspose", "Crop", "DepthToSpace",
                "GroupNormalization", "ImageScaler", "InstanceNormalization", "LRN", "Multinomial",
                "QLinearAveragePool", "QLinearConv", "QLinearGlobalAveragePool", "SpaceToDepth", "STFT"}))
    return BatchedInputs{{0}};
  if (is_named(node, {"FusedConv", "CausalConvWithState"})) return BatchedInputs{{0}, {3}};
  if (node.is("DeformConv")) return BatchedInputs{{0}, {2}, {4}};
  if (node.is("GridSample")) return BatchedInputs{{0}, {1}};
  if (node.is("GroupedMatMul")) return BatchedInputs{{0}, {2}};
  if (node.is("RoiAlign")) return BatchedInputs{{1}, {2}};
  if (node.is("MaxRoiPool")) return BatchedInputs{{1}};
  if (is_named(node, {"NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"})) {
    if (g.op.text("reduction") != "none") works_along(g.axis);
    return BatchedInputs{{0}, {1}};
  }
  // A vector is one row of features to these.
  if (is_named(node,
               {"FeatureVectorizer", "LinearClassifier", "LinearRegressor", "SVMClassifier", "SVMRegressor",
                "TfIdfVectorizer", "TreeEnsemble", "TreeEnsembleClassifier", "TreeEnsembleRegressor"})) {
    BatchedInputs inputs;
    for (size_t position = 0; position < g.op.input_count(); ++position) {
      if (g.op.rank(position) < 2) works_along(g.axis);
      inputs.push_back({position});
    }
    return inputs;
  }
  return batched_inputs_of_attention(node);
}

SampleAxes recurrent_axes(const Guide& g) {
  enum : size_t { kInput = 0, kLengths = 4, kHidden, kCell };
  const int64_t axis = g.op.flag("layout") ? 0 : 1;
  return {{{kInput, {axis}}, {kLengths, {0}}, {kHidden, {axis}}, {kCell, {axis}}}, {2 * axis, axis}};
}

// `positions` tells which input each term of the equation is.
SampleAxes axes_by_labels(const Guide& g, const EinsumEquation& equation,
                          const std::vector<size_t>& positions) {
  const auto term = std::ranges::find(positions, g.position);
  if (term == positions.end()) return {};
  const int64_t label = equation.inputs[term - positions.begin()][g.axis];
  const auto axis_in = [&](const Ints& labels) { return std::ranges::find(labels, label) - labels.begin(); };
  if (std::ranges::count(equation.output, label) != 1) works_along(g.axis);
  SampleAxes axes = {.outputs = {axis_in(equation.output)}};
  for (size_t i = 0; i < positions.size(); ++i) {
    const auto count = std::ranges::count(equation.inputs[i], label);
    if (count > 1) works_along(g.axis);
    // Only the axes under an ellipsis broadcast in all runtimes.
    if (count == 1) axes.inputs[positions[i]] = {axis_in(equation.inputs[i]), label < 0};
  }
  return axes;
}

SampleAxes matrix_axes(const Guide& g, size_t second) {
  if (g.op.flag("transBatchA") || g.op.flag("transBatchB")) may_mix("it transposes its leading axes");
  const Ints ranks = {g.op.rank(0), g.op.rank(second)};
  const std::string a = ranks[0] == 1 ? "k" : (g.op.flag("transA") ? "...km" : "...mk");
  const std::string b = ranks[1] == 1 ? "k" : (g.op.flag("transB") ? "...nk" : "...kn");
  const std::string result = fmt::format("{}{}{}", std::ranges::max(ranks) > 1 ? "..." : "",
                                         ranks[0] > 1 ? "m" : "", ranks[1] > 1 ? "n" : "");
  // Einsum wants as many axes under each ellipsis, so the shorter operand is padded and then cut back.
  const int64_t rank = std::ranges::max(ranks);
  EinsumEquation equation = parse_einsum(fmt::format("{},{}->{}", a, b, result),
                                         {ranks[0] == 1 ? 1 : rank, ranks[1] == 1 ? 1 : rank});
  for (const size_t side : {0, 1}) {
    Ints& labels = equation.inputs[side];
    labels.erase(labels.begin(), labels.end() - ranks[side]);
  }
  return axes_by_labels(g, equation, {0, second});
}

// The addend broadcasts to the product.
SampleAxes gemm_axes(const Guide& g, size_t second, size_t addend) {
  const int64_t rows = g.op.flag("transA") ? 1 : 0, columns = g.op.flag("transB") ? 0 : 1;
  if (g.position == 0 && g.axis != rows) works_along(g.axis);
  if (g.position == second && g.axis != columns) works_along(g.axis);
  const bool is_row = g.position == addend ? g.from_end() == -2 : g.position == 0;
  SampleAxes axes = {.outputs = {is_row ? 0 : 1}};
  axes.inputs[is_row ? 0 : second] = {is_row ? rows : columns};
  const int64_t addend_axis = g.op.has_input(addend) ? g.op.rank(addend) - (is_row ? 2 : 1) : -1;
  if (addend_axis >= 0)
    axes.inputs[addend] = {addend_axis, g.op.version() >= 7 || !g.node.is("Gemm") || g.op.flag("broadcast")};
  return axes;
}

}  // namespace

std::optional<SampleAxes> axes_of_batched_layer(const Guide& g) {
  if (is_named(g.node, {"RNN", "GRU", "LSTM"})) return recurrent_axes(g);
  const std::optional<BatchedInputs> inputs = batched_inputs(g);
  if (!inputs) return std::nullopt;
  SampleAxes axes = {.outputs = {0}};
  for (const Batched& input : *inputs) {
    if (g.op.has_input(input.position) && (input.rank == 0 || g.op.rank(input.position) == input.rank))
      axes.inputs[input.position] = {0, input.broadcasts};
  }
  // The cache of ONNX Runtime's Attention stacks the keys on the values.
  if (g.node.op_type == "Attention" && !g.node.is("Attention")) {
    axes.inputs[4] = {1};
    axes.outputs = {0, 1};
  }
  return axes;
}

std::optional<SampleAxes> axes_of_product(const Guide& g) {
  if (is_named(g.node, {"MatMul", "FusedMatMul", "MatMulInteger", "MatMulIntegerToFloat"}))
    return matrix_axes(g, 1);
  if (g.node.is("QLinearMatMul")) return matrix_axes(g, 3);
  if (is_named(g.node, {"Gemm", "FusedGemm"})) return gemm_axes(g, 1, 2);
  if (is_named(g.node, {"QGemm"})) return gemm_axes(g, 3, 6);
  if (!g.node.is("Einsum")) return std::nullopt;
  Ints ranks;
  std::vector<size_t> positions;
  for (size_t position = 0; position < g.op.input_count(); ++position) {
    ranks.push_back(g.op.rank(position));
    positions.push_back(position);
  }
  return axes_by_labels(g, parse_einsum(g.op.text("equation"), ranks), positions);
}

}  // namespace nnferry::simplify
