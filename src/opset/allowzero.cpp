#include "opset/allowzero.h"

#include <algorithm>
#include <optional>
#include <string_view>
#include <vector>

#include "ir/traversal.h"

namespace nnferry::opset {
namespace {

bool is_positive(const Dim& size) { return less(0, size) == Truth::kYes; }

bool has_zero(const std::optional<Shape>& sizes) { return sizes && std::ranges::count(*sizes, Dim(0)) > 0; }

// Whether the result is the same whether a 0 in the target shape means an empty axis or copies the input's
// size.
bool zeros_agree(const Shape& sizes, const std::optional<Shape>& input) {
  // With allowzero, a shape that holds -1 cannot also hold 0.
  if (std::ranges::count(sizes, Dim(-1)) > 0) return true;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const bool is_kept = input && axis < input->size() && (*input)[axis] == sizes[axis];
    if (!is_kept && !is_positive(sizes[axis])) return false;
  }
  return true;
}

// Gives an empty tensor an axis of size 0 wherever `shape` has a 0, using Tile with 0 repeats. Copying the
// input's size then gives 0 too.
Term with_empty_axes_of(Term empty, Term shape) {
  std::vector<Size> one_row(shape.fixed_size(0), 1);
  if (one_row.empty()) return empty;
  one_row.back() = -1;
  return empty.reshape(one_row).apply("Tile", {shape.cast(DType::kBool).cast(DType::kInt64)});
}

// Replaces 0 by -1, which Reshape resolves to 0 for an empty input. If there are several zeros, the run
// fails, because Reshape rejects more than one -1.
Term zeros_as_minus_one(Term shape) { return shape - equals(shape, 0).cast(DType::kInt64); }

const Node* made_by(const Value* value, std::string_view op_type) {
  const Node* producer = value != nullptr ? value->producer() : nullptr;
  return producer != nullptr && producer->is(op_type) ? producer : nullptr;
}

bool has_zeros_as_minus_one(const Value* shape) {
  const Node* difference = made_by(shape, "Sub");
  const Node* cast = difference != nullptr ? made_by(difference->input(1), "Cast") : nullptr;
  const Node* is_zero = cast != nullptr ? made_by(cast->input(0), "Equal") : nullptr;
  return is_zero != nullptr && is_zero->input(0) == difference->input(0);
}

}  // namespace

void without_allowzero(Rewrite& r) {
  r.drop("allowzero");
  if (!r.flag("allowzero")) return;
  const Term x = r.input(0);
  const Term shape = r.input(1);
  const std::optional<Shape> sizes = shape.fact().elements();
  if (sizes) {
    if (zeros_agree(*sizes, x.fact().shape)) return;
    Ints with_rest;
    for (const Dim& size : *sizes) with_rest.push_back(is_positive(size) ? size.constant().value_or(-1) : -1);
    if (std::ranges::count(with_rest, -1) == 1) return r.set_input("shape", r.ints(with_rest));
  }
  if (has_zero(sizes) || has_zero(x.fact().shape)) return r.set_input("data", with_empty_axes_of(x, shape));
  r.set_input("shape", zeros_as_minus_one(shape));
}

int64_t count_reshapes_to_one_empty_axis(const Graph& graph) {
  int64_t count = 0;
  for_each_node(graph, [&](const Node& node) {
    if (node.is("Reshape") && has_zeros_as_minus_one(node.input(1))) ++count;
  });
  return count;
}

}  // namespace nnferry::opset
