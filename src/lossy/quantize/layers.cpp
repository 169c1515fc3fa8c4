#include "lossy/quantize/layers.h"

#include <algorithm>
#include <map>
#include <variant>

#include "ir/op_types.h"
#include "ir/traversal.h"
#include "ops/core/node_operands.h"
#include "ops/math/matrix.h"
#include "ops/traits/query.h"
#include "rewrite/stored_values.h"
#include "verify/outputs/compare.h"

namespace nnferry::lossy::quant {
namespace {

// Smaller tables, such as those of token types, would save nothing.
constexpr int64_t kLeastTableSize = 1 << 14;

using LayerOrReason = std::variant<Layer, std::string_view>;

const Node* transposing_node(const Value* matrix) {
  const Node* node = matrix != nullptr ? matrix->producer() : nullptr;
  if (node == nullptr || !node->is("Transpose")) return nullptr;
  return node->attribute("perm") == nullptr || node->attribute("perm")->ints == Ints{1, 0} ? node : nullptr;
}

// Null unless the node is a layer with stored weights. Tied weights lie behind a Transpose.
const Value* weights_of(const Node& node) {
  if (node.is("Gather")) {
    const Tensor* table = stored_constant(node.input(0));
    const bool fits = table != nullptr && table->rank() == 2 && table->size() >= kLeastTableSize &&
                      is_float(table->dtype()) && NodeOperands(node).integer("axis") == 0;
    return fits ? node.input(0) : nullptr;
  }
  if (!is_any_of(node, {"Conv", "ConvTranspose", "Gemm", "MatMul"}) &&
      !is_standard(node, OpClass::kRecurrent))
    return nullptr;
  const Node* transpose = node.is("MatMul") ? transposing_node(node.input(1)) : nullptr;
  const Value* weights = transpose != nullptr ? transpose->input(0) : node.input(1);
  const Tensor* tensor = stored_constant(weights);
  return tensor != nullptr && is_float(tensor->dtype()) && tensor->size() > 0 ? weights : nullptr;
}

bool take_bias(Layer& layer, Use use) {
  const Value* value = use.node->input(use.position);
  const Tensor* bias = stored_constant(value);
  if (value != nullptr && (bias == nullptr || bias->rank() == 0 || bias->dim(-1) != layer.filters ||
                           bias->size() != layer.filters || !is_finite(*bias)))
    return false;
  layer.bias_use = use;
  layer.bias = bias != nullptr ? bias->as<float>().copy() : std::vector<float>(layer.filters);
  return true;
}

void take_following_bias(Layer& layer) {
  const Value* product = layer.node->output();
  if (sole_user(*product) == nullptr) return;
  const Use use = product->uses().front();
  if (!use.node->is("Add") || &use.node->graph() != &layer.node->graph()) return;
  const Tensor* bias = stored_constant(use.node->input(1 - use.position));
  if (bias != nullptr && bias->rank() == 1) take_bias(layer, {use.node, 1 - use.position});
}

LayerOrReason read_layer(Node& node, const Value& stored) {
  Layer layer = {Layer::Kind::kProduct, &node, &stored, *stored_constant(&stored)};
  const Tensor& weights = layer.weights;
  if (!is_any_of(node, {"Conv", "Gather", "Gemm", "MatMul"})) return "runtimes have no integer kernel for it";
  if (node.graph().parent() != nullptr) return "it lies inside an If, a Loop or a Scan";
  if (weights.dtype() != DType::kFloat) return "its weights are not float32";
  if (!is_finite(weights)) return "its weights are not all finite";
  if (node.is("Conv") ? weights.rank() < 3 : weights.rank() != 2) return "its weights are not one matrix";

  if (node.is("Conv")) {
    layer.kind = Layer::Kind::kConvolution;
    layer.groups = NodeOperands(node).integer("group");
    layer.taps = weights.size() / weights.dim(0) / weights.dim(1);
  } else if (node.is("Gemm")) {
    const Gemm gemm = Gemm::read(NodeOperands(node));
    if (gemm.transpose_a || gemm.alpha != 1 || (node.input(2) != nullptr && gemm.beta != 1))
      return "it scales or transposes its operands";
    layer.filters_first = gemm.transpose_b;
  } else {
    if (node.is("Gather")) layer.kind = Layer::Kind::kTable;
    layer.filters_first = node.is("MatMul") && node.input(1) != &stored;
  }
  layer.filters = weights.dim(layer.filters_first ? 0 : 1);
  layer.channels = weights.dim(layer.filters_first ? 1 : 0);
  if (node.is("MatMul")) take_following_bias(layer);
  if (is_any_of(node, {"Conv", "Gemm"}) && !take_bias(layer, {&node, 2}))
    return "its bias is not one constant for each filter";
  return layer;
}

}  // namespace

int64_t Layer::channel_axis() const {
  return kind == Kind::kConvolution ? 1 : input()->fact.rank().value_or(0) - 1;
}

Elements<float> Layer::matrix() const {
  if (filters_first) return weights.as<float>();
  return Tensor::vector(transposed<float>(weights.as<float>(), channels)).as<float>();
}

Layers find_layers(const Graph& graph) {
  Layers found;
  std::map<std::pair<const Value*, Layer::Kind>, int> users;
  for_each_node(graph, [&](Node& node) {
    const Value* stored = weights_of(node);
    if (stored == nullptr || node.output() == nullptr) return;
    LayerOrReason read = read_layer(node, *stored);
    if (Layer* layer = std::get_if<Layer>(&read)) {
      ++users[{stored, layer->kind}];
      found.quantizable.push_back(std::move(*layer));
    } else {
      found.skipped.push_back({&node, std::get<std::string_view>(read)});
    }
  });
  for (Layer& layer : found.quantizable) layer.shares_weights = users[{layer.stored, layer.kind}] > 1;
  return found;
}

}  // namespace nnferry::lossy::quant
