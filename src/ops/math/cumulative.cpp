#include <limits>

#include "ops/core/operator.h"
#include "ops/core/rows.h"
#include "ops/core/scalar_formulas.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

struct Accumulation {
  BinaryFormula step;
  double start;
};

constexpr Accumulation kRunningSum = {kPlus, 0};
constexpr Accumulation kProduct = {kTimes, 1};
constexpr Accumulation kRunningLogSumExp = {log_add_exp, -std::numeric_limits<double>::infinity()};

struct Cumulative {
  Accumulation accumulation;
  std::optional<int64_t> axis;  // absent if only known at run time
  bool exclusive;
  bool reverse;

  template <const Accumulation& kAccumulation>
  static Cumulative read(const Operands& op) {
    std::optional<int64_t> axis;
    if (!op.run_time("axis")) axis = normalize_axis(op.integer("axis"), op.rank(0));
    return {kAccumulation, axis, op.flag("exclusive"), op.flag("reverse")};
  }

  static void infer(Infer& c) { c.set_shape(0, c.shape(0)); }

  void eval(Eval& c) const {
    const Tensor& input = c.input(0);
    if (input.size() == 0) return c.set(0, input);
    const Rows rows(input.shape(), axis.value());
    accumulation.step.with_type(input.dtype(), [&]<class T>(T, T (*step)(T, T)) {
      std::vector<T> values = input.as<T>().copy();
      for (int64_t row = 0; row < rows.count(); ++row) {
        T* first = &values[rows.position(row, 0)];
        auto total = static_cast<T>(accumulation.start);
        for (int64_t i = 0; i < rows.length; ++i) {
          T& value = first[(reverse ? rows.length - 1 - i : i) * rows.inner];
          const T before = total;
          total = step(total, value);
          value = exclusive ? before : total;
        }
      }
      c.set(0, std::move(values));
    });
  }
};

constexpr Operator kCumulativeOperators[] = {
    define<Cumulative::read<kRunningSum>>("CumSum", OpClass::kAlongAxis, mixes_stated_axis),
    define<Cumulative::read<kProduct>>("CumProd", mixes_stated_axis),
    define<Cumulative::read<kRunningLogSumExp>>("LogCumSumExp", mixes_stated_axis),
};

}  // namespace

Operators cumulative_operators() { return kCumulativeOperators; }

}  // namespace nnferry
