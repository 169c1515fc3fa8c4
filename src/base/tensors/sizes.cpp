#include "base/tensors/sizes.h"

#include <algorithm>

#include "base/budget.h"
#include "base/error.h"

namespace nnferry {

int64_t checked_add(int64_t a, int64_t b) {
  int64_t sum = 0;
  require(!__builtin_add_overflow(a, b, &sum), "{} + {} overflows 64 bits", a, b);
  return sum;
}

int64_t checked_multiply(int64_t a, int64_t b) {
  int64_t product = 0;
  require(!__builtin_mul_overflow(a, b, &product), "{} * {} overflows 64 bits", a, b);
  return product;
}

int64_t floor_div(int64_t a, int64_t b) {
  require(b != 0, "division by zero");
  if (b == -1) return checked_multiply(a, -1);
  return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

int64_t ceil_div(int64_t a, int64_t b) {
  const int64_t below = floor_div(a, b);
  return b == -1 || a % b == 0 ? below : below + 1;
}

int64_t element_count(std::span<const int64_t> sizes) {
  int64_t count = 1;
  for (const int64_t size : sizes) {
    if (size < 0) fail("shape {} has a negative size", to_string(sizes));
    if (__builtin_mul_overflow(count, size, &count)) fail("shape {} is too large", to_string(sizes));
  }
  return count;
}

int64_t element_count(std::span<const int64_t> sizes, int64_t first, int64_t last) {
  return element_count(sizes.subspan(first, last - first));
}

Ints row_major_strides(std::span<const int64_t> sizes) {
  Ints strides(sizes.size(), 1);
  for (int64_t axis = std::ssize(sizes) - 1; axis > 0; --axis) {
    strides[axis - 1] = checked_multiply(strides[axis], sizes[axis]);
  }
  return strides;
}

Ints iota(int64_t count, int64_t first) {
  Ints values(affordable<int64_t>(count));
  for (int64_t& value : values) value = first++;
  return values;
}

int64_t normalize_axis(int64_t axis, int64_t rank) {
  require(rank > 0, "a scalar has no axis {}", axis);
  require(axis >= -rank && axis < rank, "axis {} is outside [{}, {}]", axis, -rank, rank - 1);
  return axis < 0 ? axis + rank : axis;
}

Ints normalize_axes(std::span<const int64_t> axes, int64_t rank) {
  Ints normalized;
  for (const int64_t axis : axes) {
    const int64_t position = normalize_axis(axis, rank);
    if (std::ranges::count(normalized, position) > 0) fail("axes {} name one axis twice", to_string(axes));
    normalized.push_back(position);
  }
  return normalized;
}

bool next_index(std::span<int64_t> index, std::span<const int64_t> sizes) {
  for (int64_t axis = std::ssize(sizes) - 1; axis >= 0; --axis) {
    if (++index[axis] < sizes[axis]) return true;
    index[axis] = 0;
  }
  return false;
}

std::string to_string(std::span<const int64_t> values) {
  std::string text;
  for (const int64_t value : values) text += (text.empty() ? "" : ",") + std::to_string(value);
  return "[" + text + "]";
}

}  // namespace nnferry
