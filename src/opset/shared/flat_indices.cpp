#include "opset/shared/flat_indices.h"

#include <vector>

#include "opset/shared/indices.h"

namespace nnferry::opset {
namespace {

FlatIndices row_major(Term data, const std::vector<Term>& coordinates) {
  Term rows = coordinates.front().cast(DType::kInt64);
  for (int64_t axis = 1; axis < std::ssize(coordinates); ++axis)
    rows = rows * length_of(data, axis) + coordinates[axis].cast(DType::kInt64);
  return {rows, std::ssize(coordinates)};
}

}  // namespace

FlatIndices flat_element_indices(Term data, Term indices, int64_t axis) {
  std::vector<Term> coordinates;
  for (int64_t other = 0; other < data.rank(); ++other) {
    const bool is_given = other == normalize_axis(axis, data.rank());
    coordinates.push_back(is_given ? from_front(indices, length_of(data, other))
                                   : positions_along(indices, other));
  }
  return row_major(data, coordinates);
}

FlatIndices flat_slice_indices(Term data, Term indices, int64_t batch_axes) {
  const int64_t tuple_axis = indices.rank() - 1;
  const int64_t depth = indices.fixed_size(tuple_axis);
  std::vector<Term> coordinates;
  for (int64_t axis = 0; axis < batch_axes; ++axis)
    coordinates.push_back(positions(indices.size(axis)).unsqueeze(iota(tuple_axis - 1 - axis, 1)));
  for (int64_t i = 0; i < depth; ++i) {
    const Term given = take(indices, tuple_axis, index_constant(data.builder(), i));
    coordinates.push_back(from_front(given, length_of(data, batch_axes + i)));
  }
  FlatIndices flat =
      coordinates.empty() ? FlatIndices{index_constant(data.builder(), 0), 0} : row_major(data, coordinates);
  if (depth == 0) flat.rows = flat.rows.apply("Expand", {indices.sizes(0, tuple_axis)});
  return flat;
}

}  // namespace nnferry::opset
