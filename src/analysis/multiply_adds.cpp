#include "analysis/multiply_adds.h"

#include <algorithm>
#include <map>

#include "base/text.h"
#include "ops/operands.h"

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

Dim linear_model(const Operands& op) {
  return without_last(op.shape(0)) * std::ssize(op.reals("coefficients"));
}

// As the equation states it: one product for each further operand at every combination of the indices.
Dim einsum(const Operands& op) {
  std::string equation = op.text("equation");
  std::erase(equation, ' ');
  equation.resize(std::min(equation.size(), equation.find("->")));
  std::map<char, Dim> sizes;
  Shape batch;
  size_t position = 0;
  for (const std::string_view term : split(equation, ',')) {
    const Shape& shape = op.shape(position++);
    const size_t dots = std::min(term.find("..."), term.size());
    const size_t rest = std::min(dots + 3, term.size());
    const int64_t batch_end = std::ssize(shape) - static_cast<int64_t>(term.size() - rest);
    batch = broadcast(batch, part_of(shape, static_cast<int64_t>(dots), batch_end));
    const auto note = [&](char index, const Dim& size) {
      Dim& known = sizes.try_emplace(index, 1).first->second;
      known = broadcast(known, size);
    };
    for (size_t i = 0; i < dots; ++i) note(term[i], shape[i]);
    for (size_t i = rest; i < term.size(); ++i) note(term[i], shape[batch_end + i - rest]);
  }
  Dim count = product(batch) * (static_cast<int64_t>(op.input_count()) - 1);
  for (const auto& [index, size] : sizes) count *= size;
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
    {"com.microsoft", "FusedMatMul", transposed_matrix_product},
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
  std::vector<const Fact*> inputs;
  for (const Value* input : node.inputs()) inputs.push_back(input != nullptr ? &input->fact : nullptr);
  return entry->count(Operands(node, inputs));
}

}  // namespace nnferry
