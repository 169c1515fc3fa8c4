#include <cmath>
#include <limits>
#include <numeric>

#include "base/budget.h"
#include "ops/core/operator.h"
#include "ops/core/rows.h"
#include "ops/core/scalar_formulas.h"
#include "ops/core/symbolic_elements.h"
#include "ops/tensor/movement.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

template <class T>
using ReducedRow = std::span<const T>;
template <class T>
using RowSignature = T(ReducedRow<T>);

template <class T, class Step>
T fold(ReducedRow<T> row, std::type_identity_t<T> start, Step step) {
  return std::accumulate(row.begin(), row.end(), start, step);
}

template <class T>
constexpr T kHighest = std::is_integral_v<T> ? std::numeric_limits<T>::max()
                                             : std::numeric_limits<T>::infinity();
template <class T>
constexpr T kLowest = std::is_integral_v<T> ? std::numeric_limits<T>::min()
                                            : -std::numeric_limits<T>::infinity();

constexpr auto kTotal = []<class T>(ReducedRow<T> row) -> T { return fold(row, 0, kPlus); };
constexpr auto kTotalOfSquares = []<class T>(ReducedRow<T> row) -> T {
  return fold(row, 0, [](T sum, T x) { return kPlus(sum, kTimes(x, x)); });
};

struct Reduction {
  WideFormula<RowSignature> numeric;
  Dim (*symbolic)(const Dim&, const Dim&) = nullptr;  // combines two symbolic elements
};

constexpr Reduction kReduceSum = {kTotal, [](const Dim& a, const Dim& b) { return a + b; }};
constexpr Reduction kReduceProd = {[]<class T>(ReducedRow<T> row) -> T { return fold(row, 1, kTimes); },
                                   [](const Dim& a, const Dim& b) { return a * b; }};
constexpr Reduction kReduceMax = {
    []<class T>(ReducedRow<T> row) -> T { return fold(row, kLowest<T>, kLarger); }, max};
constexpr Reduction kReduceMin = {
    []<class T>(ReducedRow<T> row) -> T { return fold(row, kHighest<T>, kSmaller); }, min};
constexpr Reduction kReduceMean = {[]<class T>(ReducedRow<T> row) -> T {
  if (row.empty()) return std::numeric_limits<T>::quiet_NaN();  // zero for integers
  return kTotal(row) / static_cast<T>(row.size());
}};
constexpr Reduction kReduceSumSquare = {kTotalOfSquares};
constexpr Reduction kReduceL1 = {[]<class T>(ReducedRow<T> row) -> T {
  return fold(row, 0, [](T sum, T x) { return kPlus(sum, kMagnitude(x)); });
}};
constexpr Reduction kReduceL2 = {[](ReducedRow<double> row) { return std::sqrt(kTotalOfSquares(row)); }};
constexpr Reduction kReduceLogSum = {[](ReducedRow<double> row) { return std::log(kTotal(row)); }};
constexpr Reduction kReduceLogSumExp = {
    [](ReducedRow<double> row) { return fold(row, kLowest<double>, log_add_exp); }};

bool contains(const Ints& axes, int64_t axis) { return std::ranges::count(axes, axis) > 0; }

Shape reduced_shape(const Shape& shape, const Ints& axes, bool keep_axes) {
  Shape result;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (!contains(axes, axis)) {
      result.push_back(shape[axis]);
    } else if (keep_axes) {
      result.emplace_back(1);
    }
  }
  return result;
}

// Transposes the reduced axes to the end, so that the elements of each result are contiguous.
Tensor move_to_end(const Tensor& input, const Ints& axes) {
  Ints order = iota(input.rank());
  std::stable_partition(order.begin(), order.end(), [&](int64_t axis) { return !contains(axes, axis); });
  return transpose(input, order);
}

struct Reduce {
  Reduction reduction;
  std::optional<Ints> axes;  // absent if only known at run time
  bool keep_axes;

  template <const Reduction& kReduction>
  static Reduce read(const Operands& op) {
    return {kReduction, axes_of(op), op.flag("keepdims")};
  }

  static std::optional<Ints> axes_of(const Operands& op) {
    if (op.run_time("axes") || !op.input(0).shape) return std::nullopt;
    const Ints axes = op.integers("axes");
    if (axes.empty() && !op.flag("noop_with_empty_axes")) return iota(op.rank(0));
    return normalize_axes(axes, op.rank(0));
  }

  void infer(Infer& c) const {
    if (!axes) {
      c.set_shape(0, shape_for_unknown_axes(c));
      throw NotKnown{};
    }
    c.set_shape(0, reduced_shape(c.shape(0), *axes, keep_axes));
    if (c.input(0).symbolic && reduction.symbolic != nullptr && c.dtype(0) != DType::kUint64) track(c);
  }

  Shape shape_for_unknown_axes(const Infer& c) const {
    if (keep_axes) {
      Shape shape = c.shape(0);
      for (Dim& size : shape) size = size == 1 ? size : Dim::unknown();
      return shape;
    }
    const int64_t count = std::ssize(c.dims("axes"));
    if (count == 0 && !c.flag("noop_with_empty_axes")) return {};
    require(count <= c.rank(0), "{} axes are too many for rank {}", count, c.rank(0));
    return unknown_shape(c.rank(0) - count);
  }

  void track(Infer& c) const {
    const std::vector<Dim>& elements = *c.input(0).symbolic;
    const Ints indices =
        move_to_end(Tensor::of(*c.input(0).sizes(), iota(std::ssize(elements))), *axes).ints();
    const size_t length = indices.size() / element_count(*c.outputs()[0].sizes());
    std::vector<Dim> results;
    for (size_t first = 0; first < indices.size(); first += length) {
      Dim result = elements[indices[first]];
      for (size_t i = 1; i < length; ++i) result = reduction.symbolic(result, elements[indices[first + i]]);
      results.push_back(stored_as(c.dtype(0), result));
    }
    c.set_elements(0, std::move(results));
  }

  void eval(Eval& c) const {
    const Tensor input = move_to_end(c.input(0), *axes);
    const Rows rows(input.shape(), input.rank() - std::ssize(*axes), input.rank());
    reduction.numeric.with_type(input.dtype(), [&]<class T>(T, T (*formula)(ReducedRow<T>)) {
      const Elements<T> values = input.as<T>();
      std::vector<T> results(affordable<T>(rows.count()));
      for (int64_t row = 0; row < rows.count(); ++row) {
        results[row] = formula(values.subspan(row * rows.length, rows.length));
      }
      if constexpr (std::is_same_v<T, int64_t>) {
        // ReduceMin and ReduceMax of no elements must give the limit of the element type, not that of
        // int64_t.
        if (const IntegerRange range(input.dtype()); rows.length == 0) {
          for (T& result : results) result = std::clamp(result, range.lowest, range.highest);
        }
      }
      c.set(0, std::move(results));
    });
  }
};

enum class Extreme { kLargest, kSmallest };

struct ArgExtreme {
  Extreme extreme;
  int64_t axis;
  bool keep_axis;
  bool prefer_last;

  template <Extreme kExtreme>
  static ArgExtreme read(const Operands& op) {
    return {kExtreme, normalize_axis(op.integer("axis"), op.rank(0)), op.flag("keepdims"),
            op.flag("select_last_index")};
  }

  void infer(Infer& c) const {
    require(c.shape(0)[axis] != 0, "axis {} is empty, so it has no extreme", axis);
    c.set_shape(0, reduced_shape(c.shape(0), {axis}, keep_axis));
  }

  // A NaN beats every number, as it does in ReduceMax and ReduceMin.
  template <class T>
  bool beats(T a, T b) const {
    if (std::isnan(a)) return !std::isnan(b);
    return extreme == Extreme::kLargest ? a > b : a < b;
  }

  void eval(Eval& c) const {
    const Rows rows(c.input(0).shape(), axis);
    Ints winners(affordable<int64_t>(rows.count()));
    with_wide_type(c.input(0).dtype(), [&]<class T>(T) {
      const Elements<T> values = c.input(0).as<T>();
      for (int64_t row = 0; row < rows.count(); ++row) {
        const T* first = &values[rows.position(row, 0)];
        for (int64_t i = 1; i < rows.length; ++i) {
          const T best = first[winners[row] * rows.inner];
          const T next = first[i * rows.inner];
          if (prefer_last ? !beats(best, next) : beats(next, best)) winners[row] = i;
        }
      }
    });
    c.set(0, std::move(winners));
  }
};

AxisMap axes_after_reducing(const AxisQuery& query, const Ints& reduced) {
  if (reduced.empty() && !query.op.flag("noop_with_empty_axes")) combines_elements();
  int64_t axis = query.axis;
  for (const int64_t stated : reduced) {
    if (stated_axis(query.op, stated) == query.axis) combines_elements();
    if (stated_axis(query.op, stated) < query.axis && !query.op.flag("keepdims")) --axis;
  }
  return moved_axis(query, axis);
}

AxisMap reduction_axes(const AxisQuery& query) {
  return axes_after_reducing(query, query.op.integers("axes"));
}

AxisMap arg_extreme_axes(const AxisQuery& query) {
  return axes_after_reducing(query, {query.op.integer("axis")});
}

constexpr Traits kReductionOp = with_traits({}, OpClass::kReduction, reduction_axes);
constexpr Traits kArgExtremeOp =
    with_traits({}, OpClass::kNonNegative, OpClass::kAlongAxis, arg_extreme_axes);

constexpr Operator kReduceOperators[] = {
    define<Reduce::read<kReduceSum>>("ReduceSum", kReductionOp),
    define<Reduce::read<kReduceProd>>("ReduceProd", kReductionOp),
    define<Reduce::read<kReduceMax>>("ReduceMax", kReductionOp, OpClass::kExact),
    define<Reduce::read<kReduceMin>>("ReduceMin", kReductionOp, OpClass::kExact),
    define<Reduce::read<kReduceMean>>("ReduceMean", kReductionOp),
    define<Reduce::read<kReduceSumSquare>>("ReduceSumSquare", kReductionOp),
    define<Reduce::read<kReduceL1>>("ReduceL1", kReductionOp),
    define<Reduce::read<kReduceL2>>("ReduceL2", kReductionOp),
    define<Reduce::read<kReduceLogSum>>("ReduceLogSum", kReductionOp),
    define<Reduce::read<kReduceLogSumExp>>("ReduceLogSumExp", kReductionOp),
    define<ArgExtreme::read<Extreme::kLargest>>("ArgMax", kArgExtremeOp),
    define<ArgExtreme::read<Extreme::kSmallest>>("ArgMin", kArgExtremeOp),
};

}  // namespace

Operators reduce_operators() { return kReduceOperators; }

}  // namespace nnferry
