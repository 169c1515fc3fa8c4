#include "analysis/cost.h"

#include "ir/traversal.h"
#include "ops/operands.h"

namespace nnferry {
namespace {

const Shape& known_shape(const Value* value) {
  if (value == nullptr || !value->fact.shape) throw NotKnown{};
  return *value->fact.shape;
}

Dim last_size(const Value* value) {
  return known_shape(value).empty() ? Dim::unknown() : known_shape(value).back();
}

// Each element of `positions` meets one slice of the weights.
Dim convolution(const Value* positions, const Value* weights) {
  if (known_shape(weights).empty()) throw NotKnown{};
  return product(known_shape(positions)) * product(std::span(known_shape(weights)).subspan(1));
}

// Nothing for an operator that is no product.
std::optional<Dim> multiply_adds_of(const Node& node) {
  if (node.is("Conv") || node.is("ConvInteger") || node.is("DeformConv")) {
    return convolution(node.output(), node.input(1));
  }
  if (node.is("QLinearConv")) return convolution(node.output(), node.input(3));
  if (node.is("ConvTranspose")) return convolution(node.input(0), node.input(1));
  if (node.is("MatMul") || node.is("MatMulInteger") || node.is("QLinearMatMul")) {
    return product(known_shape(node.output())) * last_size(node.input(0));
  }
  if (node.is("Gemm")) return product(known_shape(node.input(0))) * last_size(node.output());
  return std::nullopt;
}

void count_weights(const Tensor& tensor, Cost& cost) {
  cost.parameters += tensor.size();
  cost.parameter_bytes += raw_size(tensor.dtype(), tensor.size());
}

void count_initializers(const Graph& graph, Cost& cost) {
  for (const Value* value : graph.initializers()) {
    count_weights(value->initializer ? value->initializer->tensor : value->sparse_initializer->values.tensor,
                  cost);
  }
}

void count_multiply_adds(const Node& node, bool runs_once, Cost& cost) {
  try {
    const std::optional<Dim> count = multiply_adds_of(node);
    if (!count) return;
    if (!runs_once || count->has_unknown()) throw NotKnown{};
    cost.multiply_adds += *count;
  } catch (const NotKnown&) {
    ++cost.uncounted_nodes;
  }
}

}  // namespace

Cost cost_of(const Model& model) {
  Cost cost;
  count_initializers(*model.graph, cost);
  for_each_node(model, [&](const Node& node) {
    ++cost.operator_counts[canonical_domain(node.domain).empty() ? node.op_type
                                                                 : node.domain + "." + node.op_type];
    for (const Graph* subgraph : node.subgraphs()) count_initializers(*subgraph, cost);
    if (const Attribute* value = node.is("Constant") ? node.attribute("value") : nullptr) {
      for (const StoredTensor& stored : value->tensors) count_weights(stored.tensor, cost);
    }
    count_multiply_adds(node, &node.graph() == model.graph.get(), cost);
  });
  return cost;
}

}  // namespace nnferry
