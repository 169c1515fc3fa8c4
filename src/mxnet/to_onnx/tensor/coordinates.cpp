// Operators that compute with the coordinates of elements: diagonals, triangles and index conversions.

#include <algorithm>
#include <cstdlib>
#include <vector>

#include "mxnet/to_onnx/shared/axes.h"
#include "mxnet/to_onnx/shared/shape_checks.h"
#include "mxnet/to_onnx/tensor/shaping.h"

namespace nnferry::mxnet {
namespace {

// Removes the two axes, and appends the diagonal as the last axis.
Term diagonal_of(Term x, int64_t offset, int64_t first, int64_t second) {
  const Ints pair = normalize_axes(Ints{first, second}, x.rank());
  const Ints others = other_axes(pair, x.rank());
  const int64_t rows = std::ssize(others);
  const Term block =
      sliced(x.transpose(joined(others, pair)), {{offset < 0 ? rows : rows + 1, std::abs(offset)}});
  const Term width = block.size(rows + 1);
  const Term steps = positions(block.size(rows)).slice(0, 0, width);
  std::vector<Size> flat(rows, 0);
  flat.emplace_back(-1);
  return block.reshape(flat).gather(rows, steps * (width + 1));
}

Term diagonal_matrix(Term vector, int64_t offset) {
  const Term indices = positions(vector.size(0));
  const Term square = chosen(equals(indices.unsqueeze({1}), indices), vector, vector.like(0));
  if (offset == 0) return square;
  const int64_t above = std::max<int64_t>(offset, 0);
  const int64_t below = std::max<int64_t>(-offset, 0);
  return square.apply("Pad", {vector.builder().ints({below, above, above, below})});
}

Value* diag(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  const int64_t offset = n.integer("k", 0);
  const int64_t first = n.integer("axis1", 0);
  const int64_t second = n.integer("axis2", 1);
  return x.rank() == 1 ? diagonal_matrix(x, offset) : diagonal_of(x, offset, first, second);
}

Value* diagflat(Builder& b, MxNode& n) {
  return diagonal_matrix(as_vector({b, n.input(0)}), n.integer("k", 0));
}

Value* numpy_diagonal(Builder& b, MxNode& n) {
  return diagonal_of({b, n.input(0)}, n.integer("offset", 0), n.integer("axis1", 0), n.integer("axis2", 1));
}

Value* trace(Builder& b, MxNode& n) { return Term(b, numpy_diagonal(b, n)).reduce("ReduceSum", {-1}, false); }

// A vector is first repeated into a square matrix, one copy per row.
Translate triangle(bool upper) {
  return [=](Builder& b, MxNode& n) -> Value* {
    Term x(b, n.input(0));
    if (x.rank() == 1) x = x.apply("Expand", {size_list(b, {x.size(0), 1})});
    return x.apply("Trilu", {b.integer(n.integer("k", 0))}, {{"upper", upper}});
  };
}

Value* index_array(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  Values grids;
  for (const int64_t written : n.has("axes") ? n.tuple("axes") : iota(x.rank())) {
    const int64_t axis = normalize_axis(written, x.rank());
    const Term line = positions(x.size(axis)).unsqueeze(iota(x.rank() - 1 - axis, 1));
    grids.push_back(line.apply("Expand", {x.sizes()}));
  }
  require(!grids.empty(), "it lists no axis; it needs at least one");
  return stacked(b, grids, -1);
}

// The first size does not matter, and may be -1.
Ints read_grid(MxNode& n) {
  Ints sizes = n.tuple("shape");
  require(!sizes.empty(), "attribute 'shape' is missing; MXNet requires it");
  sizes[0] = 1;
  require(std::ranges::min(sizes) > 0, "attribute 'shape' is {}; its sizes must be positive",
          to_string(sizes));
  return sizes;
}

Value* ravel_multi_index(Builder& b, MxNode& n) {
  const Term coordinates(b, n.input(0));
  require_rank(coordinates, 2);
  const Term strides = Term(b, b.ints(row_major_strides(read_grid(n)))).unsqueeze({1});
  return (coordinates.cast(DType::kInt64) * strides)
      .reduce("ReduceSum", {0}, false)
      .cast(coordinates.dtype());
}

Value* unravel_index(Builder& b, MxNode& n) {
  Term rest = Term(b, n.input(0)).cast(DType::kInt64);
  const Ints sizes = read_grid(n);
  Values coordinates(sizes.size());
  for (size_t axis = sizes.size() - 1; axis > 0; --axis) {
    const Term quotient = rest / sizes[axis];
    coordinates[axis] = rest - quotient * sizes[axis];
    rest = quotient;
  }
  coordinates[0] = rest;
  return stacked(b, coordinates, 0).cast(b.dtype(n.input(0)));
}

Value* nonzero(Builder& b, MxNode& n) {
  const Term x = Term(b, n.input(0)).cast(DType::kBool);
  return (x.rank() == 0 ? as_vector(x) : x).apply("NonZero").transpose({1, 0});
}

}  // namespace

Translations coordinates_translations() {
  return {
      {"_contrib_index_array", index_array},
      {"_np_diag", diag},
      {"_np_diagflat", diagflat},
      {"_np_diagonal", numpy_diagonal},
      {"_np_trace", trace},
      {"_npi_tril", triangle(false)},
      {"_npi_triu", triangle(true)},
      {"_npx_nonzero", nonzero},
      {"_ravel_multi_index", ravel_multi_index},
      {"_unravel_index", unravel_index},
      {"diag", diag},
  };
}

}  // namespace nnferry::mxnet
