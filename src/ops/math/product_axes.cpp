#include "ops/math/product_axes.h"

#include <algorithm>

namespace nnferry {

AxisMap axes_by_labels(const AxisQuery& query, const EinsumEquation& equation,
                       const std::vector<size_t>& positions) {
  const auto term = std::ranges::find(positions, query.position);
  if (term == positions.end()) return {};
  const int64_t label = equation.inputs[term - positions.begin()][query.axis];
  const auto axis_in = [&](const Ints& labels) { return std::ranges::find(labels, label) - labels.begin(); };
  if (std::ranges::count(equation.output, label) != 1) combines_elements();
  AxisMap axes = {.outputs = {axis_in(equation.output)}};
  for (size_t i = 0; i < positions.size(); ++i) {
    const auto count = std::ranges::count(equation.inputs[i], label);
    if (count > 1) combines_elements();
    // Only the axes under an ellipsis broadcast in all runtimes.
    if (count == 1) axes.inputs[positions[i]] = {axis_in(equation.inputs[i]), label < 0};
  }
  return axes;
}

AxisMap axes_of_matmul(const AxisQuery& query, size_t second) {
  if (query.op.flag("transBatchA") || query.op.flag("transBatchB"))
    throw AxisMixed{Mixing::kTransposesBatchAxes};
  const Ints ranks = {query.op.rank(0), query.op.rank(second)};
  const std::string a = ranks[0] == 1 ? "k" : (query.op.flag("transA") ? "...km" : "...mk");
  const std::string b = ranks[1] == 1 ? "k" : (query.op.flag("transB") ? "...nk" : "...kn");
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
  return axes_by_labels(query, equation, {0, second});
}

// The addend broadcasts to the product.
AxisMap axes_of_gemm(const AxisQuery& query, size_t second, size_t addend) {
  const int64_t rows = query.op.flag("transA") ? 1 : 0, columns = query.op.flag("transB") ? 0 : 1;
  if (query.position == 0 && query.axis != rows) combines_elements();
  if (query.position == second && query.axis != columns) combines_elements();
  const bool is_row = query.position == addend ? query.from_end() == -2 : query.position == 0;
  AxisMap axes = {.outputs = {is_row ? 0 : 1}};
  axes.inputs[is_row ? 0 : second] = {is_row ? rows : columns};
  const int64_t addend_axis = query.op.has_input(addend) ? query.op.rank(addend) - (is_row ? 2 : 1) : -1;
  if (addend_axis >= 0)
    axes.inputs[addend] = {
        addend_axis, query.op.version() >= 7 || !query.op.node().is("Gemm") || query.op.flag("broadcast")};
  return axes;
}

}  // namespace nnferry
