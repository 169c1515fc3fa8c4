// Gathering and repeating without index tensors.

#include <utility>
#include <vector>

#include "analysis/signs.h"
#include "ops/tensor/movement.h"
#include "opset/forms/bounds.h"
#include "opset/forms/forms.h"
#include "opset/forms/numbers.h"
#include "opset/forms/reshaping.h"
#include "opset/shared/elementwise.h"

namespace nnferry::opset {
namespace {

constexpr int64_t kMaxConcatenatedParts = 64;
// A one-hot vector has this length at most.
constexpr int64_t kMaxTableRows = 1 << 16;

bool counts_from_front(Term indices) { return bounds_of(indices).low >= 0 || is_never_negative(indices); }

// 1 where an index names the position. Both broadcast, and `size` is the number of positions.
Term one_where_indexed(Term indices, Term places, int64_t size) {
  only_if(size <= kMaxTableRows);
  const Term numbers = converted(indices, DType::kFloat);
  const Term from_start = one_if_equal(numbers, places);
  return counts_from_front(indices) ? from_start : from_start + one_if_equal(numbers, places - size);
}

// A product with 0 clears only finite values.
Term finite_data(Rewrite& r) {
  const Term data = r.input(0);
  if (!bounds_of(data).is_below(kInfinity)) {
    only_if(!data.fact().constant);
    r.assume(Assumption::kFiniteValues);
  }
  only_if(data.dtype() != DType::kDouble && data.dtype() != DType::kString);
  require_fit_in(r, data, DType::kFloat);
  return converted(data, DType::kFloat);
}

}  // namespace

// In the table 0, 1, 2... each index finds itself.
Values gather_of_positions(Rewrite& r) {
  const Term table = r.input(0), indices = r.input(1);
  only_if(table.fact().constant && is_integer(table.dtype()) && table.rank() == 1);
  only_if(table.fact().constant->ints() == iota(table.fixed_size(0)) && counts_from_front(indices));
  return {indices.cast(table.dtype())};
}

// One Slice for each run of consecutive indices, and none if they are 0 to n - 1.
Values gather_as_slices(Rewrite& r) {
  const Term x = r.input(0);
  const int64_t axis = normalize_axis(r.integer("axis"), x.rank());
  std::vector<std::pair<int64_t, int64_t>> runs;
  for (int64_t index : r.integers("indices")) {
    if (index < 0) index += x.fixed_size(axis);
    if (runs.empty() || runs.back().second != index) runs.emplace_back(index, index);
    runs.back().second = checked_add(index, 1);
  }
  only_if(!runs.empty() && std::ssize(runs) <= kMaxConcatenatedParts);
  std::vector<Term> parts;
  for (const auto& [start, end] : runs) parts.push_back(x.slice(axis, start, end));
  const Term joined = concat(parts, axis);
  return {r.input(1).rank() == 0 ? joined.squeeze({axis})
                                 : reshaped_to(joined, Builder::shape(r.node().output()))};
}

// For runtimes that have no tensor of one axis.
Values gather_without_vectors(Rewrite& r) {
  Term table = r.input(0), indices = r.input(1);
  const int64_t axis = normalize_axis(r.integer("axis"), table.rank());
  const bool has_index_vector = indices.rank() == 1 && !indices.fact().constant;
  only_if(table.rank() == 1 || has_index_vector);
  if (table.rank() == 1) table = reshaped_to(table, {table.dim(0), 1});
  if (has_index_vector) indices = reshaped_to(indices, {1, indices.dim(0)});
  const Term found = table.gather(axis, indices);
  return {reshaped_to(found, Builder::shape(r.node().output()))};
}

// For a converter that traces the model with indices of its own. Copies of the table keep negative ones
// right.
Values gather_from_longer_table(Rewrite& r) {
  constexpr int64_t kEnoughRows = 16;
  const Term table = r.input(0);
  only_if(table.fact().constant && r.integer("axis") == 0);
  const int64_t rows = table.fixed_size(0);
  only_if(rows > 0 && rows < kEnoughRows);
  const std::vector<Tensor> copies(kEnoughRows / rows + 1, *table.fact().constant);
  return r.repeat(r.node(), {r.constant(concatenate(copies, 0)), r.input(1)}, {});
}

// A lookup in a table, as the product of one-hot vectors with it.
Values gather_as_product(Rewrite& r) {
  const Term data = finite_data(r);
  const int64_t axis = normalize_axis(r.integer("axis"), data.rank());
  const int64_t rows = data.fixed_size(axis);
  only_if(rows > 0);
  if (axis > 0) {
    only_if(axis == data.rank() - 1 && r.input(1).rank() == 1);
    const Term picks =
        one_where_indexed(r.input(1), reshaped_to(float_positions(data, axis), {rows, 1}), rows);
    return {data.apply("MatMul", {picks}).cast(r.input(0).dtype())};
  }
  const Term table = reshaped_to(data, {rows, product(part_of(data.shape(), 1, data.rank()))});
  const Term indices = r.input(1).unsqueeze({r.input(1).rank()});
  const Term places = reshaped_to(float_positions(table, 0), {rows});
  const Term found = one_where_indexed(indices, places, rows).apply("MatMul", {table});
  return {reshaped_to(found, Builder::shape(r.node().output())).cast(r.input(0).dtype())};
}

Values gather_elements_as_sum(Rewrite& r) {
  const Term data = finite_data(r), indices = r.input(1);
  const int64_t axis = normalize_axis(r.integer("axis"), data.rank());
  for (int64_t other = 0; other < data.rank(); ++other)
    only_if(other == axis || data.dim(other) == indices.dim(other));
  const Term candidates = data.unsqueeze({axis});
  const Term weights = one_where_indexed(indices.unsqueeze({axis + 1}), float_positions(candidates, axis + 1),
                                         data.fixed_size(axis));
  return {
      (weights * candidates).reduce("ReduceSum", {axis + 1}, /*keep_axes=*/false).cast(r.input(0).dtype())};
}

Values tile_as_concat(Rewrite& r) {
  Term x = r.input(0);
  const Ints repeats = r.integers("repeats");
  for (int64_t axis = 0; axis < std::ssize(repeats); ++axis) {
    only_if(repeats[axis] > 0 && repeats[axis] <= kMaxConcatenatedParts);
    x = concat(std::vector<Term>(repeats[axis], x), axis);
  }
  return {x};
}

// The ones have only the axes along which the input is repeated.
Values expand_as_product(Rewrite& r) {
  const Term x = r.input(0), y = r.term(r.node().output());
  only_if(is_float(x.dtype()) || is_integer(x.dtype()));
  Ints sizes;
  for (int64_t back = y.rank(); back > 0; --back)
    sizes.push_back(back <= x.rank() && x.dim(-back) == y.dim(-back) ? 1 : y.fixed_size(-back));
  only_if(element_count(sizes) <= kMaxTableRows);
  return {x * r.term(r.constant(Tensor::of(sizes, Ints(element_count(sizes), 1)).cast(x.dtype())))};
}

}  // namespace nnferry::opset
