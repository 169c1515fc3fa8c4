#include "analysis/multiply_adds.h"

#include <algorithm>
#include <map>

#include "ops/core/operands.h"
#include "ops/core/signature.h"
#include "ops/math/einsum_equation.h"

namespace nnferry {
namespace {

const Shape& output_shape(const Operands& op) {
  if (!op.wants(0) || !op.node().output()->fact.shape) throw NotKnown{};
  return *op.node().output()->fact.shape;
}

Dim size_at(const Shape& shape, int64_t axis) { return shape[normalize_axis(axis, std::ssize(shape))]; }
Dim without_first(const Shape& shape) { return product(part_of(shape, 1, std::ssize(shape))); }
Dim without_last(const Shape& shape) { return product(part_of(shape, 0, std::ssize(shape) - 1)); }

// Each output element meets one slice of the weights.
template <size_t kWeights>
Dim convolution(const Operands& op) {
  return product(output_shape(op)) * without_first(op.shape(kWeights));
}

Dim transposed_convolution(const Operands& op) { return product(op.shape(0)) * without_first(op.shape(1)); }

Dim matrix_product(const Operands& op) { return product(output_shape(op)) * size_at(op.shape(0), -1); }

Dim transposed_matrix_product(const Operands& op) {
  if (!op.flag("transA") || op.rank(0) < 2) return matrix_product(op);
  return product(output_shape(op)) * size_at(op.shape(0), op.flag("transBatchA") ? 0 : -2);
}

// Whatever is transposed, each element of the first input meets one row of the output.
Dim by_output_width(const Operands& op) { return product(op.shape(0)) * size_at(output_shape(op), -1); }

// Each step of each sequence meets all of W and R, which hold every gate and direction.
Dim recurrence(const Operands& op) {
  return without_last(op.shape(0)) * (product(op.shape(1)) + product(op.shape(2)));
}

// Each key meets every element of the queries, and each value every element of the output.
Dim attention_over(const Operands& op, const Dim& keys) {
  return keys * (product(op.shape(0)) + product(output_shape(op)));
}

Dim past_length(const Operands& op, size_t position) {
  return op.has_input(position) ? size_at(op.shape(position), -2) : 0;
}

Dim attention(const Operands& op) {
  return attention_over(op, size_at(op.shape(1), -2) + past_length(op, 4));
}

// Each token writes the state, and each query head reads it. The delta rules read it once more, by the key.
Dim linear_attention(const Operands& op) {
  const Dim key_size = floor_div(size_at(op.shape(1), -1), op.integer("kv_num_heads"));
  const int64_t passes = op.text("update_rule").ends_with("delta") ? 2 : 1;
  return key_size * (passes * product(op.shape(2)) + product(output_shape(op)));
}

// It projects its input to queries, keys and values first.
Dim projected_attention(const Operands& op) {
  const Dim tokens = without_last(op.shape(0));
  const Dim keys = size_at(op.shape(0), 1) + past_length(op, 4);
  const Ints widths = op.integers("qkv_hidden_sizes");
  const Dim value_width = size_at(output_shape(op), -1);
  return tokens *
         (product(op.shape(1)) + keys * ((widths.empty() ? value_width : widths.front()) + value_width));
}

Dim multi_head_attention(const Operands& op) {
  const bool packed = !op.has_input(1);
  const Dim fresh = packed ? size_at(op.shape(0), 1) : size_at(op.shape(1), op.rank(1) == 4 ? 2 : 1);
  const Dim queries = product(packed ? output_shape(op) : op.shape(0));
  return (fresh + past_length(op, 6)) * (queries + product(output_shape(op)));
}

// Queries and values have one head size.
Dim group_query_attention(const Operands& op) {
  return op.dim("total_sequence_length") * 2 * product(output_shape(op));
}

Dim linear_model(const Operands& op) {
  return without_last(op.shape(0)) * std::ssize(op.reals("coefficients"));
}

// As the equation states it: one product for each further operand at every combination of the indices.
Dim einsum(const Operands& op) {
  Ints ranks;
  for (size_t input = 0; input < op.input_count(); ++input) ranks.push_back(op.rank(input));
  const EinsumEquation equation = parse_einsum(op.text("equation"), ranks);
  std::map<int64_t, Dim> sizes;
  for (size_t input = 0; input < op.input_count(); ++input) {
    for (int64_t axis = 0; axis < ranks[input]; ++axis) {
      Dim& size = sizes.try_emplace(equation.inputs[input][axis], 1).first->second;
      size = broadcast(size, op.shape(input)[axis]);
    }
  }
  Dim count = std::ssize(ranks) - 1;
  for (const auto& [label, size] : sizes) count *= size;
  return count;
}

struct Product {
  std::string_view domain;
  std::string_view name;
  Dim (*count)(const Operands&);
};

constexpr Product kProducts[] = {
    {"", "Attention", attention},
    {"", "CausalConvWithState", convolution<1>},
    {"", "Conv", convolution<1>},
    {"", "ConvInteger", convolution<1>},
    {"", "ConvTranspose", transposed_convolution},
    {"", "DeformConv", convolution<1>},
    {"", "Einsum", einsum},
    {"", "GRU", recurrence},
    {"", "Gemm", by_output_width},
    {"", "GroupedMatMul", matrix_product},
    {"", "LSTM", recurrence},
    {"", "LinearAttention", linear_attention},
    {"", "MatMul", matrix_product},
    {"", "MatMulInteger", matrix_product},
    {"", "QLinearConv", convolution<3>},
    {"", "QLinearMatMul", matrix_product},
    {"", "RNN", recurrence},
    {"ai.onnx.ml", "LinearClassifier", linear_model},
    {"ai.onnx.ml", "LinearRegressor", linear_model},
    {"ai.onnx.preview", "FlexAttention", attention},
    {"com.microsoft", "Attention", projected_attention},
    {"com.microsoft", "DynamicQuantizeMatMul", matrix_product},
    {"com.microsoft", "FusedConv", convolution<1>},
    {"com.microsoft", "FusedGemm", by_output_width},
    {"com.microsoft", "FusedMatMul", transposed_matrix_product},
    {"com.microsoft", "GroupQueryAttention", group_query_attention},
    {"com.microsoft", "MatMulIntegerToFloat", matrix_product},
    {"com.microsoft", "MultiHeadAttention", multi_head_attention},
    {"com.microsoft", "QGemm", by_output_width},
};

}  // namespace

Dim multiply_adds_of(const Node& node) {
  const Product* entry = std::ranges::find_if(kProducts, [&](const Product& each) {
    return each.name == node.schema->name && each.domain == node.schema->domain;
  });
  if (entry == std::end(kProducts)) return 0;
  const std::vector<const Fact*> inputs = facts_of(node.inputs());
  return entry->count(Operands(node, inputs));
}

}  // namespace nnferry
