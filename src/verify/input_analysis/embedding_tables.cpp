#include "verify/input_analysis/embedding_tables.h"

#include <algorithm>
#include <string_view>

#include "verify/input_analysis/node_constants.h"

namespace nnferry {
namespace {

constexpr size_t kMostRows = 4;

std::vector<Tensor> tables_indexed_by(const Value& input) {
  std::vector<Tensor> tables;
  for (const InputUse& reading : trace_input(input)) {
    const Node& node = *reading.use.node;
    if (!node.is("Gather") || reading.use.position != 1 || !reading.map.is_identity()) continue;
    if (node.input(0) == nullptr || integer_attribute(node, "axis", 0) != 0) continue;
    const std::optional<Tensor>& table = node.input(0)->fact.constant;
    if (table && table->rank() > 0 && table->size() > 0 && bit_width(table->dtype()) >= 8 &&
        table->dtype() != DType::kString)
      tables.push_back(*table);
  }
  return tables;
}

// The first few.
std::vector<Boundary> rows_between(const Tensor& ours, const Tensor& theirs) {
  if (ours.dtype() != theirs.dtype() || ours.shape() != theirs.shape()) return {};
  const std::string_view first = ours.raw();
  const std::string_view second = theirs.raw();
  if (first.data() == second.data()) return {};
  const size_t row_bytes = first.size() / ours.dim(0);
  std::vector<Boundary> rows;
  for (int64_t row = 0; row < ours.dim(0) && rows.size() < kMostRows; ++row) {
    if (first.substr(row * row_bytes, row_bytes) != second.substr(row * row_bytes, row_bytes))
      rows.push_back({static_cast<double>(row), true});
  }
  return rows;
}

}  // namespace

std::vector<Boundary> differing_rows(const Value& input, const Value& counterpart) {
  const std::vector<Tensor> ours = tables_indexed_by(input);
  const std::vector<Tensor> theirs = tables_indexed_by(counterpart);
  std::vector<Boundary> rows;
  for (size_t table = 0; table < std::min(ours.size(), theirs.size()); ++table) {
    const std::vector<Boundary> more = rows_between(ours[table], theirs[table]);
    rows.insert(rows.end(), more.begin(), more.end());
  }
  return rows;
}

}  // namespace nnferry
