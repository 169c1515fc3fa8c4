#include "verify/compare.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "ops/movement.h"

namespace nnferry {
namespace {

std::string position_text(const Tensor& tensor, int64_t flat) {
  Ints index(tensor.rank());
  for (int64_t axis = tensor.rank() - 1; axis >= 0; --axis) {
    index[axis] = flat % tensor.dim(axis);
    flat /= tensor.dim(axis);
  }
  return to_string(index);
}

// The elements that disagree, and the worst of them.
struct Misses {
  int64_t count = 0;
  int64_t worst = 0;
  double worst_error = -1;

  void add(int64_t position, double error) {
    ++count;
    if (error <= worst_error) return;
    worst = position;
    worst_error = error;
  }
};

Misses compare_floats(std::span<const double> expected, std::span<const double> actual, Tolerance tolerance,
                      Comparison& result) {
  for (const double value : expected) {
    if (std::isfinite(value)) result.peak = std::max(result.peak, std::abs(value));
  }
  Misses misses;
  for (size_t i = 0; i < expected.size(); ++i) {
    if (expected[i] == actual[i] || (std::isnan(expected[i]) && std::isnan(actual[i]))) continue;
    const bool finite = std::isfinite(expected[i]) && std::isfinite(actual[i]);
    const double error = finite ? std::abs(expected[i] - actual[i]) : INFINITY;
    result.largest_error = std::max(result.largest_error, error);
    const double allowed = tolerance.relative * std::abs(expected[i]) + tolerance.of_peak * result.peak;
    if (!finite || error > allowed) misses.add(i, error);
  }
  return misses;
}

template <class T>
Misses compare_integers(const Tensor& expected, const Tensor& actual, Comparison& result) {
  const Elements<T> wanted = expected.as<T>();
  const Elements<T> found = actual.as<T>();
  Misses misses;
  for (size_t i = 0; i < wanted.size(); ++i) {
    result.peak = std::max(result.peak, std::abs(static_cast<double>(wanted[i])));
    if (wanted[i] == found[i]) continue;
    const auto error = static_cast<double>(std::abs(static_cast<long double>(wanted[i]) - found[i]));
    result.largest_error = std::max(result.largest_error, error);
    misses.add(i, error);
  }
  return misses;
}

Misses compare_strings(std::span<const std::string> expected, std::span<const std::string> actual) {
  Misses misses;
  for (size_t i = 0; i < expected.size(); ++i) {
    if (expected[i] != actual[i]) misses.add(i, 1);
  }
  return misses;
}

Tensor real_and_imaginary(const Tensor& complex) {
  Ints shape = complex.shape();
  shape.push_back(2);
  const DType part = complex.dtype() == DType::kComplex64 ? DType::kFloat : DType::kDouble;
  return Tensor::from_raw(part, std::move(shape), Bytes::adopt(std::string(complex.raw())));
}

Comparison compare_tensors(const Tensor& expected, const Tensor& actual, std::optional<Tolerance> tolerance) {
  if (category_of(expected.dtype()) == Category::kComplex) {
    return compare_tensors(real_and_imaginary(expected), real_and_imaginary(actual), tolerance);
  }
  Comparison result;
  Misses misses;
  if (expected.dtype() == DType::kString) {
    misses = compare_strings(expected.strings(), actual.strings());
  } else if (is_float(expected.dtype())) {
    const Tolerance allowed = tolerance.value_or(default_tolerance(expected.dtype()));
    misses = compare_floats(expected.as<double>(), actual.as<double>(), allowed, result);
  } else if (expected.dtype() == DType::kUint64) {
    misses = compare_integers<uint64_t>(expected, actual, result);
  } else {
    misses = compare_integers<int64_t>(expected, actual, result);
  }
  if (misses.count > 0) {
    result.mismatch = fmt::format("{} of {} elements differ; the worst, at {}, is {} instead of {}",
                                  misses.count, expected.size(), position_text(expected, misses.worst),
                                  element_text(actual, misses.worst), element_text(expected, misses.worst));
  }
  return result;
}

std::vector<Datum> parts_of(const Datum& container) {
  if (container.kind() != Kind::kMap) return container.items();
  const Datum sorted = sorted_by_key(container);
  return {sorted.keys(), sorted.values()};
}

}  // namespace

bool have_one_form(const Datum& a, const Datum& b) {
  if (a.kind() != b.kind()) return false;
  if (a.kind() == Kind::kTensor) return a.dtype() == b.dtype() && a.tensor().shape() == b.tensor().shape();
  return a.kind() == Kind::kMap || a.length() == b.length();
}

bool identical(const Datum& a, const Datum& b) {
  if (a.omitted() || b.omitted() || !have_one_form(a, b)) return false;
  if (a.kind() != Kind::kTensor) {
    return std::ranges::equal(parts_of(a), parts_of(b),
                              [](const Datum& x, const Datum& y) { return identical(x, y); });
  }
  const bool share_storage =
      a.dtype() != DType::kString && a.tensor().raw().data() == b.tensor().raw().data();
  return share_storage || identical(a.tensor(), b.tensor());
}

std::string element_text(const Tensor& tensor, int64_t flat) {
  if (tensor.dtype() == DType::kString) return quote(tensor.strings()[flat]);
  if (is_float(tensor.dtype())) return fmt::format("{:.7g}", tensor.as<double>()[flat]);
  return with_wide_type(tensor.dtype(), [&]<class T>(T) { return fmt::format("{}", tensor.as<T>()[flat]); });
}

Datum sorted_by_key(const Datum& map) {
  const Tensor keys = map.keys();
  Ints order = iota(keys.size());
  if (keys.dtype() == DType::kString) {
    std::ranges::sort(order, {}, [&](int64_t i) -> const std::string& { return keys.strings()[i]; });
  } else {
    const Elements<int64_t> numbers = keys.as<int64_t>();
    std::ranges::sort(order, {}, [&](int64_t i) { return numbers[i]; });
  }
  return Datum::map(take(keys, {keys.size()}, order), take(map.values(), {keys.size()}, order));
}

Tolerance default_tolerance(DType dtype) {
  switch (dtype) {
    case DType::kDouble:
    case DType::kFloat:
      return {1e-3, 1e-4};
    case DType::kFloat16:
      return {1e-2, 4e-3};
    case DType::kBfloat16:
      return {4e-2, 2e-2};
    default:
      return {};
  }
}

Comparison compare(const Datum& expected, const Datum& actual, std::optional<Tolerance> tolerance) {
  if (!have_one_form(expected, actual)) {
    return {fmt::format("it is {} instead of {}", actual.type_text(), expected.type_text()), INFINITY};
  }
  if (expected.kind() == Kind::kTensor) return compare_tensors(expected.tensor(), actual.tensor(), tolerance);

  const std::vector<Datum> wanted = parts_of(expected);
  const std::vector<Datum> found = parts_of(actual);
  Comparison whole;
  for (size_t i = 0; i < wanted.size(); ++i) {
    const Comparison part = compare(wanted[i], found[i], tolerance);
    whole.largest_error = std::max(whole.largest_error, part.largest_error);
    whole.peak = std::max(whole.peak, part.peak);
    if (part.agrees() || !whole.agrees()) continue;
    const std::string place = expected.kind() != Kind::kMap ? fmt::format("item {}", i)
                              : i == 0                      ? "keys"
                                                            : "values";
    whole.mismatch = place + ": " + part.mismatch;
  }
  return whole;
}

}  // namespace nnferry
