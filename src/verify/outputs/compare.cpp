#include "verify/outputs/compare.h"

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"
#include "ops/tensor/movement.h"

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

Misses compare_floats(const Tensor& expected, const Tensor& actual, Tolerance tolerance, Comparison& result) {
  const Elements<double> wanted = expected.as<double>();
  const Elements<double> found = actual.as<double>();
  std::optional<Scales> scales;
  Misses misses;
  for (int64_t i = 0; i < expected.size(); ++i) {
    const double size = std::abs(wanted[i]);
    if (std::isfinite(size)) result.peak = std::max(result.peak, size);
    if (is_same_number(wanted[i], found[i])) continue;
    const double error =
        std::isfinite(size) && std::isfinite(found[i]) ? std::abs(wanted[i] - found[i]) : INFINITY;
    result.largest_error = std::max(result.largest_error, error);
    // A scale is at least the element's own size, so most elements need none.
    const bool is_finite_error = std::isfinite(error);
    if (is_finite_error && error <= std::min(result.relative_error * size, tolerance.allowed(size, size)))
      continue;
    if (!scales) scales.emplace(wanted, expected.shape(), tolerance.precision);
    const double scale = scales->at(i);
    result.relative_error = std::max(result.relative_error, error / scale);
    if (is_finite_error && error <= tolerance.allowed(size, scale)) continue;
    misses.add(i, error);
    result.has_wrong_finite_value = result.has_wrong_finite_value || std::isfinite(size);
    result.replaces_a_nan = result.replaces_a_nan || (std::isnan(size) && std::isfinite(found[i]));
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

// The fraction of the elements that differ. 8-bit integers may be pixels or quantized values, so for them a
// small numeric error also counts as a small difference.
double share_that_differs(const Tensor& expected, const Misses& misses, const Comparison& result) {
  if (misses.count == 0) return 0;
  const double share = static_cast<double>(misses.count) / static_cast<double>(expected.size());
  const bool has_bytes = is_integer(expected.dtype()) && bit_width(expected.dtype()) == 8;
  return has_bytes ? std::min(share, result.largest_error / result.peak) : share;
}

Comparison compare_tensors(const Tensor& expected, const Tensor& actual, std::optional<Tolerance> tolerance) {
  if (category_of(expected.dtype()) == Category::kComplex) {
    return compare_tensors(real_parts(expected), real_parts(actual), tolerance);
  }
  const Tolerance allowed = tolerance.value_or(default_tolerance(expected.dtype()));
  Comparison result;
  Misses misses;
  if (expected.dtype() == DType::kString) {
    misses = compare_strings(expected.strings(), actual.strings());
  } else if (is_float(expected.dtype())) {
    misses = compare_floats(expected, actual, allowed, result);
  } else if (expected.dtype() == DType::kUint64) {
    misses = compare_integers<uint64_t>(expected, actual, result);
  } else {
    misses = compare_integers<int64_t>(expected, actual, result);
  }
  if (!is_float(expected.dtype())) {
    result.relative_error = share_that_differs(expected, misses, result);
    if (allowed.precision == Precision::kCoarse && result.relative_error <= allowed.of_scale) return result;
    result.has_wrong_finite_value = misses.count > 0;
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

bool differ_in_precision(const Datum& a, const Datum& b) {
  return a.kind() == Kind::kTensor && b.kind() == Kind::kTensor && a.dtype() != b.dtype() &&
         is_float(a.dtype()) && is_float(b.dtype());
}

bool all_floats(const Datum& datum, bool (*holds)(double)) {
  return std::ranges::all_of(tensors_in(datum), [&](const Tensor& tensor) {
    return !is_float(tensor.dtype()) || std::ranges::all_of(tensor.as<double>(), holds);
  });
}

}  // namespace

double Tolerance::allowed(double expected, double scale) const {
  return relative * std::abs(expected) + of_scale * scale;
}

bool is_same_number(double a, double b) { return a == b || (std::isnan(a) && std::isnan(b)); }

bool is_finite(const Datum& datum) {
  return all_floats(datum, [](double value) { return std::isfinite(value); });
}

bool is_free_of_nan(const Datum& datum) {
  return all_floats(datum, [](double value) { return !std::isnan(value); });
}

Datum in_type_of(const Datum& model, const Datum& datum) {
  return differ_in_precision(model, datum) ? Datum(datum.tensor().cast(model.dtype())) : datum;
}

DType coarser_type(const Datum& a, const Datum& b) {
  return differ_in_precision(a, b) && bit_width(b.dtype()) < bit_width(a.dtype()) ? b.dtype() : a.dtype();
}

std::vector<Tensor> tensors_in(const Datum& datum) {
  if (datum.omitted()) return {};
  if (datum.kind() == Kind::kTensor) return {datum.tensor()};
  std::vector<Tensor> tensors;
  for (const Datum& part : parts_of(datum)) {
    for (Tensor& tensor : tensors_in(part)) tensors.push_back(std::move(tensor));
  }
  return tensors;
}

Tensor real_parts(const Tensor& tensor) {
  if (category_of(tensor.dtype()) != Category::kComplex) return tensor;
  Ints shape = tensor.shape();
  shape.push_back(2);
  const DType part = tensor.dtype() == DType::kComplex64 ? DType::kFloat : DType::kDouble;
  return Tensor::from_raw(part, std::move(shape), Bytes::adopt(std::string(tensor.raw())));
}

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

Tensor as_array(const Datum& datum) {
  if (datum.kind() == Kind::kTensor) return datum.tensor();
  if (datum.kind() == Kind::kMap) return sorted_by_key(datum).values();
  const std::vector<Datum> items = datum.items();
  const auto is_map = [](const Datum& item) { return item.kind() == Kind::kMap; };
  if (datum.kind() == Kind::kOptional && !items.empty()) return as_array(items.front());
  require(datum.kind() == Kind::kSequence && std::ranges::all_of(items, is_map),
          "a NumPy file cannot hold this {}; name a test-data folder instead, a path without an extension",
          datum.type_text());
  std::vector<Tensor> rows;
  for (const Datum& map : items) rows.push_back(as_array(map).reshaped({1, map.keys().size()}));
  return rows.empty() ? Tensor::zeros(DType::kFloat, {0, 0}) : concatenate(rows, 0);
}

Tolerance default_tolerance(DType dtype) {
  switch (dtype) {
    case DType::kDouble:
    case DType::kFloat:
      return {1e-3, 1e-4};
    case DType::kFloat16:
      return {1e-2, 4e-3, Precision::kCoarse};
    case DType::kBfloat16:
      return {4e-2, 2e-2, Precision::kCoarse};
    default:
      return {};
  }
}

Comparison compare(const Datum& expected, const Datum& actual, std::optional<Tolerance> tolerance) {
  if (!have_one_form(expected, actual)) {
    return {.mismatch = fmt::format("it is {} instead of {}", actual.type_text(), expected.type_text()),
            .largest_error = INFINITY,
            .relative_error = INFINITY,
            .has_wrong_finite_value = true};
  }
  if (expected.kind() == Kind::kTensor) return compare_tensors(expected.tensor(), actual.tensor(), tolerance);

  const std::vector<Datum> wanted = parts_of(expected);
  const std::vector<Datum> found = parts_of(actual);
  Comparison whole;
  for (size_t i = 0; i < wanted.size(); ++i) {
    const Comparison part = compare(wanted[i], found[i], tolerance);
    whole.largest_error = std::max(whole.largest_error, part.largest_error);
    whole.peak = std::max(whole.peak, part.peak);
    whole.relative_error = std::max(whole.relative_error, part.relative_error);
    whole.has_wrong_finite_value = whole.has_wrong_finite_value || part.has_wrong_finite_value;
    whole.replaces_a_nan = whole.replaces_a_nan || part.replaces_a_nan;
    if (part.agrees() || !whole.agrees()) continue;
    const std::string place = expected.kind() != Kind::kMap ? fmt::format("item {}", i)
                              : i == 0                      ? "keys"
                                                            : "values";
    whole.mismatch = place + ": " + part.mismatch;
  }
  return whole;
}

}  // namespace nnferry
