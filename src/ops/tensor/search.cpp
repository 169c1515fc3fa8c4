// Operators that find elements by their values: TopK, NonZero and Unique.
#include <algorithm>
#include <cmath>
#include <functional>
#include <string>

#include "base/budget.h"
#include "ops/core/operator.h"
#include "ops/core/rows.h"
#include "ops/core/symbolic_elements.h"
#include "ops/tensor/movement.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

// The order of `<`, with NaN after every number.
constexpr auto kComesBefore = []<class T>(const T& a, const T& b) {
  if constexpr (std::is_floating_point_v<T>) {
    if (std::isnan(b)) return !std::isnan(a);
  }
  return a < b;
};

// Calls `compute` with the elements as a span of strings or of a wide type. A complex element becomes two
// consecutive numbers.
template <class Compute>
auto with_components(const Tensor& x, Compute compute) {
  if (x.dtype() == DType::kString) return compute(x.strings());
  Tensor real = x;
  if (category_of(x.dtype()) == Category::kComplex) {
    const DType part = x.dtype() == DType::kComplex64 ? DType::kFloat : DType::kDouble;
    real = Tensor::from_bytes(part, {x.size(), 2}, Bytes::adopt(std::string(x.bytes())));
  }
  return with_wide_type(real.dtype(), [&]<class T>(T) { return compute(std::span<const T>(real.as<T>())); });
}

struct TopK {
  int64_t axis;
  Dim count;
  bool largest;

  // The result is always sorted, which `sorted = 0` allows.
  static TopK read(const Operands& op) {
    return {normalize_axis(op.integer("axis"), op.rank(0)), as_size(op.dim(op.version() < 10 ? "k" : "K")),
            op.flag("largest", true)};
  }

  void infer(Infer& c) const {
    Shape shape = c.shape(0);
    require(less_equal(count, shape[axis]) != Truth::kNo, "k is {}, but the axis has only {} elements",
            count.text(), shape[axis].text());
    shape[axis] = count;
    c.set_shape(0, shape);
    c.set_shape(1, shape);
  }

  // Brings the indices of the best `k` values to the front. Of equal values, the first wins.
  template <class T>
  void rank_row(const std::vector<T>& row, int64_t k, Ints& order) const {
    std::ranges::partial_sort(order, order.begin() + k, [&](int64_t a, int64_t b) {
      if (kComesBefore(row[a], row[b])) return !largest;
      return kComesBefore(row[b], row[a]) ? largest : a < b;
    });
  }

  void eval(Eval& c) const {
    const Tensor& x = c.input(0);
    const Ints shape = c.output_shape(0);
    const Rows from(x.shape(), axis);
    const Rows to(shape, axis);
    Ints indices(affordable<int64_t>(element_count(shape)));
    Ints positions(indices.size());
    with_wide_type(x.dtype(), [&]<class T>(T) {
      const Elements<T> values = x.as<T>();
      for (int64_t row = 0; !indices.empty() && row < from.count(); ++row) {
        std::vector<T> candidates(from.length);
        for (int64_t i = 0; i < from.length; ++i) candidates[i] = values[from.position(row, i)];
        Ints order = iota(from.length);
        rank_row(candidates, to.length, order);
        for (int64_t i = 0; i < to.length; ++i) {
          indices[to.position(row, i)] = order[i];
          positions[to.position(row, i)] = from.position(row, order[i]);
        }
      }
    });
    c.set(0, take(x, shape, positions));
    c.set(1, std::move(indices));
  }
};

struct NonZero {
  static NonZero read(const Operands&) { return {}; }

  static void infer(Infer& c) {
    c.set_shape(0, {c.input(0).shape ? Dim(c.rank(0)) : Dim::unknown(), Dim::unknown()});
  }

  static void eval(Eval& c) {
    const Tensor& x = c.input(0);
    const Ints found = with_components(x, [&]<class T>(std::span<const T> components) {
      const int64_t width = std::ssize(components) / std::max<int64_t>(x.size(), 1);
      const auto is_set = [](const T& component) { return component != T{}; };
      Ints positions;
      for (int64_t i = 0; i < x.size(); ++i) {
        if (std::ranges::any_of(components.subspan(i * width, width), is_set)) positions.push_back(i);
      }
      return positions;
    });
    const Ints strides = row_major_strides(x.shape());
    Ints coordinates;
    for (int64_t axis = 0; axis < x.rank(); ++axis) {
      for (const int64_t position : found) coordinates.push_back(position / strides[axis] % x.shape()[axis]);
    }
    c.set(0, Tensor::of({x.rank(), std::ssize(found)}, std::move(coordinates)));
  }
};

// Groups the indices along `axis` whose slices are equal. The groups are sorted by value, and the indices in
// each group ascend.
std::vector<Ints> equal_slices(const Tensor& x, int64_t axis) {
  Ints axis_first = iota(x.rank());
  std::rotate(axis_first.begin(), axis_first.begin() + axis, axis_first.begin() + axis + 1);
  const int64_t count = x.dim(axis);
  return with_components(transpose(x, axis_first), [&]<class T>(std::span<const T> components) {
    const int64_t width = std::ssize(components) / std::max<int64_t>(count, 1);
    const auto before = [&](int64_t a, int64_t b) {
      return std::ranges::lexicographical_compare(components.subspan(a * width, width),
                                                  components.subspan(b * width, width), kComesBefore);
    };
    Ints order = iota(count);
    // std::function keeps stable_sort from being instantiated once per element type.
    std::ranges::stable_sort(order, std::function<bool(int64_t, int64_t)>(before));
    std::vector<Ints> groups;
    for (const int64_t index : order) {
      if (groups.empty() || before(groups.back().front(), index)) groups.emplace_back();
      groups.back().push_back(index);
    }
    return groups;
  });
}

struct Unique {
  std::optional<int64_t> axis;  // absent: the input is flattened
  bool sorted;

  static Unique read(const Operands& op) {
    if (!op.has("axis")) return {std::nullopt, op.flag("sorted")};
    return {normalize_axis(op.integer("axis"), op.rank(0)), op.flag("sorted")};
  }

  void infer(Infer& c) const {
    const Dim distinct = Dim::unknown();
    Shape shape = axis ? c.shape(0) : Shape{c.input(0).shape ? product(c.shape(0)) : Dim::unknown()};
    c.set_shape(2, {shape[axis.value_or(0)]});
    shape[axis.value_or(0)] = distinct;
    c.set_shape(0, shape);
    c.set_shape(1, {distinct});
    c.set_shape(3, {distinct});
  }

  void eval(Eval& c) const {
    const Tensor x = axis ? c.input(0) : c.input(0).reshaped({c.input(0).size()});
    const int64_t along = axis.value_or(0);
    std::vector<Ints> groups = equal_slices(x, along);
    if (!sorted) std::ranges::sort(groups);
    Ints firsts;
    Ints counts;
    Ints group_of(x.dim(along));
    for (const Ints& group : groups) {
      for (const int64_t index : group) group_of[index] = std::ssize(firsts);
      firsts.push_back(group.front());
      counts.push_back(std::ssize(group));
    }
    c.set(0, take_along(x, along, firsts));
    c.set(1, Tensor::vector(std::move(firsts)));
    c.set(2, std::move(group_of));
    c.set(3, Tensor::vector(std::move(counts)));
  }
};

constexpr Operator kSearchOperators[] = {
    define<TopK::read>("TopK", OpClass::kExact, OpClass::kAlongAxis, mixes_stated_axis),
    define<NonZero::read>("NonZero", OpClass::kNonNegative, mixes_all_axes),
    define<Unique::read>("Unique", OpClass::kIndependentOutputs, mixes_all_axes),
};

}  // namespace

Operators search_operators() { return kSearchOperators; }

}  // namespace nnferry
