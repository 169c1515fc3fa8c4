// Normalizations whose statistics all come from the input itself.
#include "ops/nn/row_normalization.h"
#include "base/budget.h"

#include <algorithm>
#include <cmath>

#include "ops/core/operator.h"
#include "ops/core/rows.h"
#include "ops/core/unidirectional_broadcast.h"
#include "ops/nn/moments.h"
#include "ops/tensor/movement.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

using Row = std::span<double>;

void standardize(Row row, const Moments& moments, double epsilon) {
  const double factor = moments.inverse_deviation(epsilon);
  for (double& value : row) value = (value - moments.mean) * factor;
}

double sum_of_squares(std::span<const double> values) {
  double sum = 0;
  for (const double value : values) sum += value * value;
  return sum;
}

// x * scale + bias, which both broadcast to `x`.
std::vector<double> scale_and_shift(const Tensor& x, const Tensor& scale, const Tensor& bias) {
  std::vector<double> y = x.as<double>().copy();
  const Elements<double> scales = broadcast_to(scale, x.shape()).as<double>();
  const Elements<double> biases = broadcast_to(bias, x.shape()).as<double>();
  for (size_t i = 0; i < y.size(); ++i) y[i] = y[i] * scales[i] + biases[i];
  return y;
}

const Shape& shape_with_channels(const Operands& op) {
  if (op.rank(0) < 2)
    fail("the input has shape {}; it needs a batch and a channel axis", to_string(op.shape(0)));
  return op.shape(0);
}

struct GroupNormalization {
  std::optional<int64_t> groups;  // absent in InstanceNormalization, where each channel is a group
  bool scales_per_group;          // before version 21; from then on, per channel
  double epsilon;

  static GroupNormalization read(const Operands& op) {
    const int64_t groups = op.integer("num_groups");
    require(groups > 0, "'num_groups' is {}; it must be positive", groups);
    return {groups, op.version() < 21, op.real("epsilon")};
  }
  static GroupNormalization read_instance(const Operands& op) {
    return {std::nullopt, false, op.real("epsilon")};
  }

  void infer(Infer& c) const {
    const Shape& x = shape_with_channels(c);
    c.set_shape(0, x);
    const int64_t channels = x[1].constant().value_or(0);
    if (groups)
      require(channels % *groups == 0, "{} channels do not divide into {} groups", channels, *groups);
    const Dim length = unify(c.shape(1, 1)[0], c.shape(2, 1)[0], "the lengths of scale and bias");
    if (scales_per_group) {
      unify(length, *groups, "the length of scale and the number of groups");
    } else {
      unify(length, x[1], "the length of scale and the number of channels");
    }
  }

  void eval(Eval& c) const {
    const Tensor& x = c.input(0);
    if (x.size() == 0) return c.set(0, x);
    const auto split_into = [&](int64_t parts) { return Ints{x.dim(0), parts, x.size() / x.dim(0) / parts}; };
    const Rows rows(split_into(groups.value_or(x.dim(1))), 2);
    const Tensor standard = map_rows(x, rows, [&](Row row) { standardize(row, Moments::of(row), epsilon); });
    const int64_t scales = c.input(1).size();
    c.set(0, scale_and_shift(standard.reshaped(split_into(scales)), c.input(1).reshaped({scales, 1}),
                             c.input(2).reshaped({scales, 1})));
  }
};

struct LayerNormalization {
  LayerNorm norm;

  template <bool kCenters>
  static LayerNormalization read(const Operands& op) {
    return {{op.integer("axis"), op.real("epsilon"), kCenters}};
  }

  void infer(Infer& c) const {
    if (c.wants(1) || c.wants(2)) {
      const DType stash = dtype_from_code(c.integer("stash_type"));
      require(is_float(stash), "'stash_type' is {}; it must be a float type", name_of(stash));
      for (const size_t output : {1, 2}) c.set_dtype(output, stash);
    }
    const Shape& x = c.shape(0);
    c.set_shape(0, x);
    Shape statistics = part_of(x, 0, normalize_axis(norm.axis, c.rank(0)));
    statistics.resize(x.size(), 1);
    for (const size_t output : {1, 2}) c.set_shape(output, statistics);
    require_broadcasts_to(c.shape(1), x, c.node().schema->inputs[1].name);
    if (c.has_input(2)) require_broadcasts_to(c.shape(2), x, "B");
  }

  void eval(Eval& c) const {
    LayerNorm::Result result =
        norm.apply(c.input(0), c.input(1), c.has_input(2) ? c.input(2) : Tensor::scalar(0.0));
    c.set(0, std::move(result.values));
    if (norm.centers) c.set(1, std::move(result.means));
    c.set(norm.centers ? 2 : 1, std::move(result.inverse_deviations));
  }
};

struct LocalResponseNormalization {
  int64_t size;
  double alpha;
  double beta;
  double bias;

  static LocalResponseNormalization read(const Operands& op) {
    return {op.integer("size"), op.real("alpha"), op.real("beta"), op.real("bias")};
  }

  void infer(Infer& c) const {
    require(size > 0, "'size' is {}; it must be positive", size);
    c.set_shape(0, shape_with_channels(c));
  }

  void eval(Eval& c) const {
    std::vector<double> original;
    const auto normalize = [&](Row channels) {
      original.assign(channels.begin(), channels.end());
      for (int64_t channel = 0; channel < std::ssize(channels); ++channel) {
        const int64_t first = std::max<int64_t>(channel - (size - 1) / 2, 0);
        const int64_t last = std::min<int64_t>(channel + size / 2 + 1, std::ssize(channels));
        spend_work(times(kWorkOfARead, last - first));
        const double squares = sum_of_squares(std::span(original).subspan(first, last - first));
        channels[channel] /= std::pow(bias + alpha / static_cast<double>(size) * squares, beta);
      }
    };
    c.set(0, map_rows(c.input(0), Rows(c.input(0).shape(), 1), normalize));
  }
};

struct LpNormalization {
  int64_t axis;
  int64_t p;

  static LpNormalization read(const Operands& op) {
    return {normalize_axis(op.integer("axis"), op.rank(0)), op.integer("p")};
  }

  void infer(Infer& c) const {
    require(p == 1 || p == 2, "'p' is {}; it must be 1 or 2", p);
    c.set_shape(0, c.shape(0));
  }

  void eval(Eval& c) const {
    const auto normalize = [&](Row row) {
      double sum = 0;
      for (const double value : row) sum += p == 1 ? std::abs(value) : value * value;
      const double norm = p == 1 ? sum : std::sqrt(sum);
      for (double& value : row) value = norm == 0 ? 0 : value / norm;
    };
    c.set(0, map_rows(c.input(0), Rows(c.input(0).shape(), axis), normalize));
  }
};

struct MeanVarianceNormalization {
  Ints axes;
  double epsilon;       // added to the standard deviation, not to the variance
  bool divides = true;  // before version 9, `normalize_variance` can turn the division off

  static MeanVarianceNormalization read(const Operands& op) {
    if (op.version() < 9) {
      const Ints image_axes = op.flag("across_channels") ? Ints{0, 1, 2, 3} : Ints{0, 2, 3};
      return {normalize_axes(image_axes, op.rank(0)), 1e-9, op.flag("normalize_variance")};
    }
    const Ints axes = normalize_axes(op.integers("axes"), op.rank(0));
    return {axes.empty() ? iota(op.rank(0)) : axes, op.real("epsilon", 1e-9)};
  }

  void infer(Infer& c) const { c.set_shape(0, c.shape(0)); }

  void eval(Eval& c) const {
    const int64_t rank = c.input(0).rank();
    Ints order = axes;
    for (int64_t axis = 0; axis < rank; ++axis) {
      if (std::ranges::count(axes, axis) == 0) order.push_back(axis);
    }

    const Tensor axes_first = transpose(c.input(0), order);
    const Tensor y = map_rows(axes_first, Rows(axes_first.shape(), 0, std::ssize(axes)), [&](Row row) {
      const Moments moments = Moments::of(row);
      const double divisor = divides ? std::sqrt(moments.variance) + epsilon : 1;
      for (double& value : row) value = (value - moments.mean) / divisor;
    });
    c.set(0, transpose(y, inverse_of(order)));
  }
};

AxisMap layer_normalization_axes(const AxisQuery& query) {
  return normalized_from(query, query.op.integer("axis"));
}

AxisMap mean_variance_axes(const AxisQuery& query) {
  if (query.op.version() < 9) combines_elements();  // runtimes differ on its axes
  const auto is_queried = [&](int64_t axis) { return stated_axis(query.op, axis) == query.axis; };
  return same_axis_unless(std::ranges::any_of(query.op.integers("axes"), is_queried), query);
}

constexpr Operator kRowNormalizationOperators[] = {
    define<GroupNormalization::read>("GroupNormalization", OpClass::kNormalization, batch_first<0>),
    define<GroupNormalization::read_instance>("InstanceNormalization", OpClass::kNormalization,
                                              batch_first<0>),
    define<LayerNormalization::read<true>>("LayerNormalization", OpClass::kAlongAxis, OpClass::kNormalization,
                                           OpClass::kIndependentOutputs, layer_normalization_axes),
    define<LayerNormalization::read<false>>("RMSNormalization", OpClass::kAlongAxis, OpClass::kNormalization,
                                            layer_normalization_axes),
    define<LayerNormalization::read<false>>("SimplifiedLayerNormalization", OpClass::kNormalization,
                                            layer_normalization_axes),
    define<LocalResponseNormalization::read>("LRN", batch_first<0>),
    define<LpNormalization::read>("LpNormalization", OpClass::kAlongAxis, OpClass::kNormalization,
                                  mixes_stated_axis),
    define<MeanVarianceNormalization::read>("MeanVarianceNormalization", OpClass::kNormalization,
                                            mean_variance_axes),
};

}  // namespace

LayerNorm::Result LayerNorm::apply(const Tensor& x, const Tensor& scale, const Tensor& bias) const {
  const Rows rows(x.shape(), normalize_axis(axis, x.rank()), x.rank());
  Result result;
  const Tensor standard = map_rows(x, rows, [&](Row row) {
    const Moments moments =
        centers ? Moments::of(row) : Moments{0, sum_of_squares(row) / static_cast<double>(row.size())};
    standardize(row, moments, epsilon);
    result.means.push_back(moments.mean);
    result.inverse_deviations.push_back(moments.inverse_deviation(epsilon));
  });
  result.values = scale_and_shift(standard, scale, bias);
  // Empty rows were not visited, and have no statistics.
  result.means.resize(affordable<double>(rows.count()), NAN);
  result.inverse_deviations.resize(affordable<double>(rows.count()), NAN);
  return result;
}

Operators row_normalization_operators() { return kRowNormalizationOperators; }

}  // namespace nnferry
