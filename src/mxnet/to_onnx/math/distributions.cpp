#include "mxnet/to_onnx/math/distributions.h"

#include <cmath>

#include "mxnet/to_onnx/math/formulas.h"

namespace nnferry::mxnet {
namespace {

Term normal_noise(Term like) { return like.apply("RandomNormalLike", {}, {{"dtype", 1}}); }

constexpr double kLargeRate = 10;

// Inverse transform sampling: counts the values whose cumulative probability is below a uniform number. The
// rates have a last axis of size 1.
Term poisson_by_inversion(Term rate) {
  constexpr int kValues = 40;  // a rate below 10 gives more with a probability below 1e-12
  std::vector<float> values;
  std::vector<float> log_factorials;
  for (int value = 0; value < kValues; ++value) {
    values.push_back(static_cast<float>(value));
    log_factorials.push_back(static_cast<float>(std::lgamma(value + 1)));
  }
  Builder& b = rate.builder();
  const Term log_rate = binary("Max", rate, 1e-30).apply("Log");
  const Term log_powers = log_rate * Term(b, b.constant(Tensor::vector(values)));
  const Term chances = (log_powers - Term(b, b.constant(Tensor::vector(log_factorials))) - rate).apply("Exp");
  const Term cumulative = chances.apply("CumSum", {b.integer(rate.rank() - 1)});
  // Rounding may leave the total a little under 1.
  const Term total = cumulative.slice(rate.rank() - 1, kValues - 1, kValues);
  const Term is_passed = cumulative < uniform_noise(rate) * total;
  return is_passed.cast(DType::kFloat).reduce("ReduceSum", {rate.rank() - 1});
}

// Hoermann's transformed rejection method. A fixed number of attempts run in parallel along the last axis,
// and the first accepted one is used.
Term poisson_by_rejection(Term narrow_rate) {
  constexpr int64_t kRounds = 14;  // each rejects at most a quarter
  const int64_t last = narrow_rate.rank() - 1;
  const Term rounds = narrow_rate.apply("Expand", {narrow_rate.builder().ints({kRounds})});
  const Term rate = narrow_rate.cast(DType::kDouble);
  const Term b = rate.apply("Sqrt") * 2.53 + 0.931;
  const Term a = b * 0.02483 - 0.059;
  const Term u = uniform_noise(rounds).cast(DType::kDouble) - 0.5;
  const Term v = uniform_noise(rounds).cast(DType::kDouble);
  const Term edge = 0.5 - u.apply("Abs");
  const Term slope = a / edge;
  const Term k = ((slope * 2 + b) * u + rate + 0.43).cast(DType::kFloat).apply("Floor");
  const Term count = k.cast(DType::kDouble);
  const Term height = v * (1.1328 / (b - 3.4) + 1.1239);
  const Term log_hat = (height / (slope / edge + b)).apply("Log");
  const Term log_power = count * rate.apply("Log") - rate;
  // For a negative count the log-factorial is infinite, so the attempt is rejected.
  const Term is_accepted = log_hat < log_power - log_gamma(count + 1);
  const Term first = is_accepted.cast(DType::kFloat).apply("ArgMax", {}, {{"axis", last}});
  return k.apply("GatherElements", {first}, {{"axis", last}});
}

}  // namespace

Term uniform_noise(Term like) { return like.apply("RandomUniformLike", {}, {{"dtype", 1}}); }

Term draw_uniform(Term like, const Parameters& bounds) {
  const Term width = bounds[1] - bounds[0];
  return uniform_noise(like) * width + bounds[0];
}

Term draw_normal(Term like, const Parameters& moments) {
  return normal_noise(like) * moments[1] + moments[0];
}

Term draw_exponential(Term like, const Parameters& rate) {
  return -(1 - uniform_noise(like)).apply("Log") / rate[0];
}

// Marsaglia and Tsang's method for a shape of alpha + 1, scaled down to alpha.
Term draw_gamma(Term like, const Parameters& shape_and_scale) {
  constexpr int kRounds = 6;  // each rejects under 5%, so all fail with a probability below 2e-8
  const Term alpha = shape_and_scale[0];
  const Term d = alpha + 2.0 / 3;
  const Term spread = (d * 9).apply("Sqrt");
  Term sample = d;
  for (int round = 0; round < kRounds; ++round) {
    const Term z = normal_noise(like);
    const Term root = z / spread + 1;
    const Term v = root * root * root;
    const Term log_v = v.apply("Log");  // NaN, and so rejected, where v is negative
    const Term exponent = (log_v + (1 - v)) * d;
    const Term bound = exponent + z * z * 0.5;
    const Term is_accepted = uniform_noise(like).apply("Log") < bound;
    sample = where(is_accepted, d * v, sample);
  }
  const Term inverse = 1 / alpha;
  return sample * binary("Pow", uniform_noise(like), inverse) * shape_and_scale[1];
}

Term draw_poisson(Term like, const Parameters& rate) {
  const Term rates = rate[0].apply("Expand", {like.sizes()}).unsqueeze({like.rank()});
  const Term small = poisson_by_inversion(rates);
  const Term large = poisson_by_rejection(rates);
  return where(rates < kLargeRate, small, large).squeeze({like.rank()});
}

Term draw_negative_binomial(Term like, const Parameters& failures_and_chance) {
  const Term chance = failures_and_chance[1];
  return draw_poisson(like, {draw_gamma(like, {failures_and_chance[0], (1 - chance) / chance})});
}

Term draw_generalized_negative_binomial(Term like, const Parameters& mean_and_dispersion) {
  const Term mean = mean_and_dispersion[0];
  const Term dispersion = mean_and_dispersion[1];
  const Term rate = draw_gamma(like, {1 / dispersion, dispersion * mean});
  return draw_poisson(like, {where(dispersion > 0, rate, mean)});
}

}  // namespace nnferry::mxnet
