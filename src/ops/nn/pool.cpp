#include "ops/nn/pool.h"

#include <cmath>
#include <limits>

#include "base/budget.h"
#include "ops/core/operator.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

constexpr int64_t kNowhere = -1;

// The position of the first maximum, or of the first NaN.
int64_t position_of_largest(const double* channel, const Ints& positions) {
  int64_t best = kNowhere;
  for (const int64_t position : positions) {
    if (std::isnan(channel[position])) return position;
    if (best == kNowhere || channel[position] > channel[best]) best = position;
  }
  return best;
}

double pooled(Pooling pooling, double p, const double* channel, const WindowElements& covered) {
  if (pooling == Pooling::kMax) {
    const int64_t best = position_of_largest(channel, covered.positions);
    return best == kNowhere ? -std::numeric_limits<double>::infinity() : channel[best];
  }
  double sum = 0;
  if (pooling == Pooling::kLp) {
    for (const int64_t position : covered.positions) sum += std::pow(std::abs(channel[position]), p);
    return std::pow(sum, 1 / p);
  }
  for (const int64_t position : covered.positions) sum += channel[position];
  return covered.positions.empty() ? 0 : sum / covered.divisor;
}

// The same element's position when the first axis varies fastest.
int64_t to_column_major(int64_t position, const WindowAxes& axes) {
  int64_t result = 0;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    result = result * axis->input + position % axis->input;
    position /= axis->input;
  }
  return result;
}

// Computes an output of `shape`. Each element is `reduce(pointer to the channel, offset of the channel in x,
// the window's elements)`.
template <class T, class Reduce>
std::vector<T> map_windows(const Tensor& x, const Ints& shape, const WindowAxes& axes, bool count_include_pad,
                           Reduce reduce) {
  std::vector<T> y(affordable<T>(element_count(shape)));
  if (y.empty()) return y;
  const Elements<double> values = x.as<double>();
  const Ints outputs = sizes_of(axes, &WindowAxis::output);
  const int64_t windows = element_count(outputs);
  const int64_t pixels = element_count(x.shape(), 2, x.rank());
  Ints window_index(axes.size());
  for (int64_t window = 0; window < windows; ++window, next_index(window_index, outputs)) {
    const WindowElements covered = window_elements(axes, window_index, count_include_pad);
    spend_work(times(kWorkOfARead, shape[0], shape[1], covered.positions.size()));
    for (int64_t plane = 0; plane < shape[0] * shape[1]; ++plane) {
      y[plane * windows + window] = reduce(values.data() + plane * pixels, plane * pixels, covered);
    }
  }
  return y;
}

Pooling pooling_of(const Node& node) {
  if (node.op_type.ends_with("MaxPool")) return Pooling::kMax;
  return node.op_type.ends_with("LpPool") ? Pooling::kLp : Pooling::kAverage;
}

double read_p(const Operands& op) {
  const double p = op.real("p", 2);
  require(p > 0, "'p' is {}; it must be positive", p);
  return p;
}

struct MaxUnpool {
  Window window;

  static MaxUnpool read(const Operands& op) { return {Window::read(op, op.integers("kernel_shape"))}; }

  void infer(Infer& c) const {
    Shape shape =
        unify(window.input_shape(c, 0), window.input_shape(c, 1), "the shapes of values and indices");
    if (c.has("output_shape")) {
      c.set_shape(0, unknown_shape(std::ssize(shape)));
      const Shape stated = c.dims("output_shape");
      require(stated.size() == shape.size(), "'output_shape' has {} values, not {}", stated.size(),
              shape.size());
      c.set_shape(0, stated);
      return;
    }
    for (int64_t axis = 0; axis < window.spatial_rank(); ++axis) {
      const int64_t padding = window.pads[axis] + window.pads[window.spatial_rank() + axis];
      shape[axis + 2] = (shape[axis + 2] - 1) * window.strides[axis] + window.kernel[axis] - padding;
    }
    c.set_shape(0, shape);
  }

  void eval(Eval& c) const {
    const Elements<double> values = c.input(0).as<double>();
    const Elements<int64_t> indices = c.input(1).as<int64_t>();
    std::vector<double> y(affordable<double>(element_count(c.output_shape(0))));
    for (size_t i = 0; i < indices.size(); ++i) {
      require(indices[i] >= 0 && indices[i] < std::ssize(y), "index {} is outside the output's {} elements",
              indices[i], y.size());
      y[indices[i]] = values[i];
    }
    c.set(0, std::move(y));
  }
};

AxisMap pool_axes(const AxisQuery& query) { return same_axis_unless(query.axis >= 2, query); }

constexpr Operator kPoolOperators[] = {
    define<Pool::read>("MaxPool", OpClass::kExact, OpClass::kWindowPooling, OpClass::kIndependentOutputs,
                       pool_axes),
    define<Pool::read>("AveragePool", OpClass::kWindowPooling, pool_axes),
    define<Pool::read>("LpPool", OpClass::kWindowPooling, pool_axes),
    define<GlobalPool::read>("GlobalMaxPool", OpClass::kExact, pool_axes),
    define<GlobalPool::read>("GlobalAveragePool", pool_axes),
    define<GlobalPool::read>("GlobalLpPool", pool_axes),
    define<MaxUnpool::read>("MaxUnpool"),
};

}  // namespace

WindowElements window_elements(const WindowAxes& axes, const Ints& window_index, bool count_include_pad) {
  WindowElements covered = {{0}, 1};
  for (size_t i = 0; i < axes.size(); ++i) {
    const WindowAxis& axis = axes[i];
    const int64_t first = axis.taps_before(window_index[i], 0);
    const int64_t last = axis.taps_before(window_index[i], axis.input);
    Ints positions;
    positions.reserve(covered.positions.size() * (last - first));
    for (const int64_t outer : covered.positions) {
      for (int64_t tap = first; tap < last; ++tap)
        positions.push_back(outer * axis.input + axis.source(window_index[i], tap));
    }
    covered.positions = std::move(positions);
    const int64_t padded = axis.taps_before(window_index[i], axis.input + axis.pad_end);
    covered.divisor *= static_cast<double>(count_include_pad ? padded : last - first);
  }
  return covered;
}

Pool Pool::read(const Operands& op) {
  const int64_t storage_order = op.integer("storage_order", 0);
  require(storage_order == 0 || storage_order == 1, "'storage_order' is {}; it must be 0 or 1",
          storage_order);
  return {
      .pooling = pooling_of(op.node()),
      .window = Window::read(op, op.integers("kernel_shape")),
      .count_include_pad = op.flag("count_include_pad"),
      .column_major = storage_order == 1,
      .p = read_p(op),
  };
}

void Pool::infer(Infer& c) const {
  const Shape x = window.input_shape(c, 0);
  const Shape y = window.output_shape(x, x[1]);
  c.set_shape(0, y);
  c.set_shape(1, y);
}

void Pool::eval(Eval& c) const {
  const Tensor& x = c.input(0);
  const WindowAxes axes = window.over(x.shape());
  const auto value = [&](const double* channel, int64_t /*start*/, const WindowElements& covered) {
    return pooled(pooling, p, channel, covered);
  };
  const auto index = [&](const double* channel, int64_t start, const WindowElements& covered) {
    const int64_t best = position_of_largest(channel, covered.positions);
    if (best == kNowhere) return kNowhere;
    return start + (column_major ? to_column_major(best, axes) : best);
  };
  c.set(0, map_windows<double>(x, c.output_shape(0), axes, count_include_pad, value));
  if (c.output_count() > 1) c.set(1, map_windows<int64_t>(x, c.output_shape(1), axes, false, index));
}

GlobalPool GlobalPool::read(const Operands& op) { return {pooling_of(op.node()), read_p(op)}; }

void GlobalPool::infer(Infer& c) const {
  Shape y = part_of(c.shape(0), 0, 2);
  y.resize(c.rank(0), 1);
  c.set_shape(0, y);
}

void GlobalPool::eval(Eval& c) const {
  const Tensor& x = c.input(0);
  const Elements<double> values = x.as<double>();
  std::vector<double> y(affordable<double>(element_count(c.output_shape(0))));
  const int64_t pixels = y.empty() ? 0 : x.size() / std::ssize(y);
  const WindowElements everything = {iota(pixels), static_cast<double>(pixels)};
  for (int64_t plane = 0; plane < std::ssize(y); ++plane) {
    y[plane] = pooled(pooling, p, values.data() + plane * pixels, everything);
  }
  c.set(0, std::move(y));
}

Operators pool_operators() { return kPoolOperators; }

}  // namespace nnferry
