#include "symbolic/shape.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "symbolic/equalities.h"
#include "symbolic/same_name_symbols.h"

namespace nnferry {

Shape shape_of(std::span<const int64_t> sizes) { return {sizes.begin(), sizes.end()}; }

Shape unknown_shape(int64_t rank) {
  require(rank >= 0 && rank <= kMaxRank, "rank {} is outside [0, {}]", rank, kMaxRank);
  Shape shape(rank);
  std::ranges::generate(shape, Dim::unknown);
  return shape;
}

std::optional<Ints> constant_sizes(std::span<const Dim> shape) {
  Ints sizes;
  sizes.reserve(shape.size());
  for (const Dim& dim : shape) {
    if (!dim.is_constant()) return std::nullopt;
    sizes.push_back(*dim.constant());
  }
  return sizes;
}

Dim product(std::span<const Dim> dims) {
  Dim result = 1;
  for (const Dim& dim : dims) result *= dim;
  return result;
}

Shape part_of(const Shape& shape, int64_t first, int64_t last) {
  if (first < 0 || first > last || last > std::ssize(shape))
    fail("shape {} has too few axes", to_string(shape));
  return {shape.begin() + first, shape.begin() + last};
}

Shape concatenate(Shape front, const Shape& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Shape broadcast(const Shape& a, const Shape& b) {
  const bool a_is_longer = a.size() >= b.size();
  Shape result = a_is_longer ? a : b;
  const Shape& shorter = a_is_longer ? b : a;
  const size_t offset = result.size() - shorter.size();
  try {
    for (size_t i = 0; i < shorter.size(); ++i)
      result[offset + i] = broadcast(result[offset + i], shorter[i]);
  } catch (const Error&) {
    fail("shapes {} and {} do not broadcast", to_string(a), to_string(b));
  }
  return result;
}

Dim unify(const Dim& a, const Dim& b, std::string_view what) {
  if (equal(a, b) == Truth::kNo) fail("{} differ: {} and {}", what, printable(a.text()), printable(b.text()));
  EqualityLog::record(a, b);
  if (a.is_constant()) return a;
  if (should_merge_into(a, b)) return b;
  return b.is_constant() || (a.has_unknown() && !b.has_unknown()) ? b : a;
}

Shape unify(const Shape& a, const Shape& b, std::string_view what) {
  const auto may_be_equal = [](const Dim& x, const Dim& y) { return equal(x, y) != Truth::kNo; };
  if (!std::ranges::equal(a, b, may_be_equal)) fail("{} differ: {} and {}", what, to_string(a), to_string(b));
  Shape result;
  for (size_t axis = 0; axis < a.size(); ++axis) result.push_back(unify(a[axis], b[axis], what));
  return result;
}

std::string to_string(const Shape& shape) {
  std::vector<std::string> dims;
  for (const Dim& dim : shape) dims.push_back(printable(dim.text()));
  return "[" + join(dims, ",") + "]";
}

}  // namespace nnferry
