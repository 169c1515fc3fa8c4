#include "ops/nn/batch_normalization.h"
#include "ops/core/operator.h"
#include "ops/core/rows.h"
#include "ops/nn/moments.h"
#include "ops/tensor/movement.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

enum Input : size_t { kX, kScale, kBias, kMean, kVariance };
enum Output : size_t { kY, kRunningMean, kRunningVariance, kSavedMean, kSavedVariance };

bool wants_statistics(const Operands& op) {
  return op.wants(kRunningMean) || op.wants(kRunningVariance) || op.wants(kSavedMean) ||
         op.wants(kSavedVariance);
}

bool is_training(const Operands& op) {
  if (op.version() < 7) return !op.flag("is_test");
  return op.version() < 14 ? wants_statistics(op) : op.flag("training_mode");
}

// X as [samples, features, elements that share a statistic]. A vector is one feature.
Rows features_of(const Tensor& x, bool spatial) {
  return {x.shape(), 1, spatial ? std::min<int64_t>(2, x.rank()) : x.rank()};
}

struct Statistics {
  std::vector<double> means;
  std::vector<double> variances;
};

Statistics statistics_of_batch(const Tensor& x, const Rows& features) {
  const Elements<double> by_feature =
      transpose(x.reshaped({features.outer, features.length, features.inner}), {1, 0, 2}).as<double>();
  const int64_t population = features.count();
  Statistics statistics;
  for (int64_t feature = 0; feature < features.length; ++feature) {
    const Moments moments = Moments::of(by_feature.subspan(feature * population, population));
    statistics.means.push_back(moments.mean);
    statistics.variances.push_back(moments.variance);
  }
  return statistics;
}

std::vector<double> blend(std::vector<double> running, const std::vector<double>& current, double momentum) {
  for (size_t i = 0; i < running.size(); ++i)
    running[i] = running[i] * momentum + current[i] * (1 - momentum);
  return running;
}

AxisMap batch_normalization_axes(const AxisQuery& query) {
  const bool has_own_statistics = query.axis == 1 || (query.axis > 1 && !query.op.flag("spatial", true));
  return same_axis_unless(is_training(query.op) || has_own_statistics, query);
}

constexpr Operator kBatchNormalizationOperators[] = {
    define<BatchNormalization::read>("BatchNormalization", batch_normalization_axes),
};

}  // namespace

BatchNormalization BatchNormalization::read(const Operands& op) {
  return {op.real("epsilon"), op.real("momentum"), op.flag("spatial", true), is_training(op)};
}

void BatchNormalization::infer(Infer& c) const {
  require(training || !wants_statistics(c), "only training mode has outputs beyond Y");
  const Shape& x = c.shape(kX);
  require(!x.empty(), "the input is a scalar; it needs a batch axis");
  c.set_shape(kY, x);
  Shape features = x.size() == 1 ? Shape{1} : part_of(x, 1, spatial ? 2 : std::ssize(x));
  for (const Input input : {kScale, kBias, kMean, kVariance}) {
    features = unify(features, c.shape(input), "the input's features and the shape of a parameter");
  }
  for (size_t output = kRunningMean; output < c.output_count(); ++output) c.set_shape(output, features);
}

void BatchNormalization::eval(Eval& c) const {
  const Rows features = features_of(c.input(kX), spatial);
  const Statistics given = {c.input(kMean).as<double>().copy(), c.input(kVariance).as<double>().copy()};
  const Statistics used = training ? statistics_of_batch(c.input(kX), features) : given;
  const Elements<double> scales = c.input(kScale).as<double>();
  const Elements<double> biases = c.input(kBias).as<double>();

  std::vector<double> y = c.input(kX).as<double>().copy();
  for (int64_t first = 0; first < std::ssize(y); first += features.inner) {
    const int64_t feature = first / features.inner % features.length;
    const double mean = used.means[feature];
    const double factor = scales[feature] / std::sqrt(used.variances[feature] + epsilon);
    const double bias = biases[feature];
    for (double& value : std::span(y).subspan(first, features.inner)) value = (value - mean) * factor + bias;
  }
  c.set(kY, std::move(y));
  if (!training) return;
  c.set(kRunningMean, blend(given.means, used.means, momentum));
  c.set(kRunningVariance, blend(given.variances, used.variances, momentum));
  c.set(kSavedMean, used.means);
  c.set(kSavedVariance, used.variances);
}

Operators batch_normalization_operators() { return kBatchNormalizationOperators; }

}  // namespace nnferry
