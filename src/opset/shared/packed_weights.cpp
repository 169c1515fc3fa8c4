#include "opset/shared/packed_weights.h"

#include <algorithm>

#include "ops/core/apply.h"
#include "ops/tensor/movement.h"
#include "opset/shared/axes.h"
#include "opset/shared/indices.h"

namespace nnferry::opset {
namespace {

constexpr int kFirstOpsetWithBlocks = 21;

DType field_type(int64_t bits, bool has_sign) {
  if (bits == 8) return has_sign ? DType::kInt8 : DType::kUint8;
  if (bits == 4) return has_sign ? DType::kInt4 : DType::kUint4;
  return has_sign ? DType::kInt2 : DType::kUint2;
}

// The first `columns` fields of each row. Signed ones count from the middle of the range.
Tensor field_matrix(const Tensor& bytes, int64_t rows, int64_t columns, int64_t bits, bool has_sign) {
  std::string raw(bytes.raw());
  int top_bits = 0;
  for (int64_t bit = bits - 1; has_sign && bit < 8; bit += bits) top_bits |= 1 << bit;
  for (char& byte : raw) byte = static_cast<char>(byte ^ top_bits);
  const int64_t width = bytes.size() / rows * (8 / bits);
  const Tensor fields =
      Tensor::from_raw(field_type(bits, has_sign), {rows, width}, Bytes::adopt(std::move(raw)));
  return width == columns ? fields : narrow(fields, 1, 0, columns);
}

bool fits_dequantize_linear(const BlockWeights& w, const Target& target) {
  const bool has_packed_zero_points =
      !w.zero_points || (w.zero_points->fact().constant && w.zero_points->dtype() == DType::kUint8);
  return w.bytes.fact().constant && w.scales.fact().constant && has_packed_zero_points && !w.block_indices &&
         target.opset >= kFirstOpsetWithBlocks &&
         target.has("DequantizeLinear", field_type(w.bits, !w.zero_points));
}

Term by_dequantize_linear(Rewrite& r, const BlockWeights& w, bool transposed) {
  const int64_t blocks = ceil_div(w.k, w.block_size);
  const auto stored = [&](const Tensor& rows) {
    return r.constant(transposed ? transpose(rows, {1, 0}) : rows);
  };
  Values inputs = {stored(field_matrix(*w.bytes.fact().constant, w.n, w.k, w.bits, !w.zero_points)),
                   stored(w.scales.fact().constant->reshaped({w.n, blocks}))};
  if (w.zero_points)
    inputs.push_back(stored(field_matrix(*w.zero_points->fact().constant, w.n, blocks, w.bits, false)));
  return r.term(
      r.op("DequantizeLinear", inputs, {{"axis", transposed ? 0 : 1}, {"block_size", w.block_size}}));
}

Term by_arithmetic(const BlockWeights& w) {
  const int64_t blocks = ceil_div(w.k, w.block_size);
  const Tensor table = field_table(w.bits);
  const auto fields = [&](Term bytes) {
    return unpacked(bytes.reshape({w.n, element_count(*bytes.fact().sizes()) / w.n}), table);
  };
  const auto for_each_field = [&](Term parameter) {
    const Term rows = parameter.cast(DType::kFloat).reshape({w.n, blocks});
    return w.block_indices ? take(rows, 1, w.block_indices->reshape({-1}).slice(0, 0, w.k))
                           : rows.unsqueeze({2});
  };
  const Term all = fields(w.bytes);
  const Term steps = w.block_indices ? all.slice(1, 0, w.k) : all.reshape({w.n, blocks, w.block_size});
  Term offsets = steps.like(1 << (w.bits - 1));
  if (w.zero_points)
    offsets = for_each_field(is_float(w.zero_points->dtype()) ? *w.zero_points
                                                              : fields(*w.zero_points).slice(1, 0, blocks));
  return ((steps - offsets) * for_each_field(w.scales))
      .reshape({w.n, -1})
      .slice(1, 0, w.k)
      .cast(w.scales.dtype());
}

// Nothing if the value depends on more than constants, or lies too far from them.
std::optional<Tensor> computed(const Value* value, int depth) {
  constexpr int kMaxDepth = 24;
  if (value->fact.constant) return value->fact.constant;
  const Node* node = value->producer();
  if (node == nullptr || node->schema == nullptr || !node->subgraphs().empty() || depth == kMaxDepth)
    return std::nullopt;
  std::vector<Datum> inputs(node->inputs().size());
  for (size_t position = 0; position < inputs.size(); ++position) {
    if (node->input(position) == nullptr) continue;
    const std::optional<Tensor> input = computed(node->input(position), depth + 1);
    if (!input) return std::nullopt;
    inputs[position] = *input;
  }
  return evaluate_node(*node, inputs)[std::ranges::find(node->outputs(), value) - node->outputs().begin()]
      .tensor();
}

}  // namespace

Tensor field_table(int64_t bits) {
  std::vector<float> fields;
  for (int byte = 0; byte < 256; ++byte) {
    for (int64_t shift = 0; shift < 8; shift += bits)
      fields.push_back(static_cast<float>((byte >> shift) % (1 << bits)));
  }
  return Tensor::of({256, 8 / bits}, std::move(fields));
}

Term unpacked(Term bytes, const Tensor& table) {
  const Term rows = take({bytes.builder(), bytes.builder().constant(table)}, 0, bytes.cast(DType::kInt32));
  return with_last_sizes(rows, bytes.rank() - 1, {bytes.fixed_size(-1) * table.dim(1)});
}

Term as_target_stores(Rewrite& r, Term weights) {
  const std::optional<Tensor> known = r.target().float_weights ? computed(weights, 0) : std::nullopt;
  return known ? r.term(r.constant(*known)) : weights;
}

Term BlockWeights::values(Rewrite& r, bool transposed) const {
  if (!bytes.fact().sizes() || (zero_points && !zero_points->fact().sizes()))
    unsupported("the packed weights must have fixed sizes");
  if (fits_dequantize_linear(*this, r.target())) return by_dequantize_linear(r, *this, transposed);
  return transposed ? by_arithmetic(*this).transpose({1, 0}) : by_arithmetic(*this);
}

}  // namespace nnferry::opset
