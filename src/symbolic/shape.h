#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/tensors/sizes.h"
#include "symbolic/dim.h"

namespace nnferry {

using Shape = std::vector<Dim>;

Shape shape_of(std::span<const int64_t> sizes);
Shape unknown_shape(int64_t rank);
// Nothing unless every dimension is a constant.
std::optional<Ints> constant_sizes(std::span<const Dim> shape);

Dim product(std::span<const Dim> dims);
// The dimensions from `first` up to but not `last`.
Shape part_of(const Shape& shape, int64_t first, int64_t last);
Shape concatenate(Shape front, const Shape& back);

// NumPy's rule. Fails if the shapes cannot fit.
Shape broadcast(const Shape& a, const Shape& b);

// Of two sizes that must be equal, returns the more informative. Fails, naming `what`, if they cannot be
// equal.
Dim unify(const Dim& a, const Dim& b, std::string_view what);
Shape unify(const Shape& a, const Shape& b, std::string_view what);

std::string to_string(const Shape& shape);  // "[N,3,(H+1)//2]", safe to print

}  // namespace nnferry
