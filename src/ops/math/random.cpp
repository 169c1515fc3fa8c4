// Operators that generate random numbers. With a `seed`, a node gives the same numbers in every run.
#include <algorithm>
#include <bit>
#include <cmath>

#include "base/budget.h"
#include "ops/core/operator.h"
#include "ops/math/random_source.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

// The attributes that all random operators share.
struct RandomAttributes {
  DType dtype;
  std::optional<uint32_t> seed;

  static RandomAttributes read(const Operands& op) {
    const int64_t input_type = op.has_input(0) ? static_cast<int64_t>(op.dtype(0)) : 0;
    RandomAttributes attributes = {.dtype = dtype_from_code(op.integer("dtype", input_type))};
    if (op.has("seed")) attributes.seed = std::bit_cast<uint32_t>(static_cast<float>(op.real("seed")));
    return attributes;
  }

  void set_dtype(Infer& c) const {
    require(dtype == DType::kUnknown || c.node().schema->output(0)->types.allows("tensor", dtype),
            "the output cannot have type {}; choose another with 'dtype'", name_of(dtype));
    c.set_dtype(0, dtype);
  }

  // The output has the shape of the input, or the `shape` attribute if there is no input.
  void infer(Infer& c) const {
    set_dtype(c);
    c.set_shape(0, c.has_input(0) ? c.shape(0) : c.dims("shape"));
  }
};

struct RandomNormal : RandomAttributes {
  double mean;
  double scale;

  static RandomNormal read(const Operands& op) {
    return {RandomAttributes::read(op), op.real("mean"), op.real("scale")};
  }

  void eval(Eval& c) const {
    RandomSource source(seed);
    std::vector<double> values(affordable<double>(element_count(c.output_shape(0))));
    for (double& value : values) value = mean + scale * source.normal();
    c.set(0, std::move(values));
  }
};

int significant_bits(DType type) {
  if (type == DType::kBfloat16) return 8;
  if (type == DType::kFloat16) return 11;
  return type == DType::kFloat ? 24 : 53;
}

struct RandomUniform : RandomAttributes {
  double low;
  double high;

  static RandomUniform read(const Operands& op) {
    return {RandomAttributes::read(op), op.real("low"), op.real("high")};
  }

  void eval(Eval& c) const {
    RandomSource source(seed);
    // Limits the fraction's bits, or the cast could round it up to 1.
    const double steps = std::ldexp(1, significant_bits(dtype));
    std::vector<double> values(affordable<double>(element_count(c.output_shape(0))));
    for (double& value : values) value = low + (high - low) * std::floor(source.fraction() * steps) / steps;
    c.set(0, std::move(values));
  }
};

struct Bernoulli : RandomAttributes {
  static Bernoulli read(const Operands& op) { return {RandomAttributes::read(op)}; }

  void eval(Eval& c) const {
    RandomSource source(seed);
    std::vector<uint8_t> values;
    for (const double chance : c.input(0).as<double>()) values.push_back(source.fraction() < chance ? 1 : 0);
    c.set(0, std::move(values));
  }
};

// Running sums of unnormalized probabilities, from their logarithms.
std::vector<double> cumulative_weights(std::span<const double> logits) {
  require(!logits.empty(), "there is no class to draw");
  const double top = std::ranges::max(logits);
  std::vector<double> sums;
  double sum = 0;
  for (const double logit : logits) sums.push_back(sum += std::exp(logit - top));
  require(std::isfinite(sum), "a row of log-probabilities has NaN, +inf or only -inf");
  return sums;
}

struct Multinomial : RandomAttributes {
  int64_t sample_size;

  static Multinomial read(const Operands& op) {
    return {RandomAttributes::read(op), op.integer("sample_size")};
  }

  void infer(Infer& c) const {
    set_dtype(c);
    c.set_shape(0, {c.input(0).shape ? c.shape(0, 2)[0] : Dim::unknown(), sample_size});
  }

  void eval(Eval& c) const {
    RandomSource source(seed);
    const Elements<double> logits = c.input(0).as<double>();
    const int64_t classes = c.input(0).dim(1);
    Ints drawn;
    drawn.reserve(affordable<int64_t>(element_count(c.output_shape(0))));
    for (int64_t row = 0; row < c.input(0).dim(0); ++row) {
      const std::vector<double> sums = cumulative_weights(logits.subspan(row * classes, classes));
      for (int64_t i = 0; i < sample_size; ++i)
        drawn.push_back(std::ranges::upper_bound(sums, source.fraction() * sums.back()) - sums.begin());
    }
    c.set(0, std::move(drawn));
  }
};

constexpr Traits kRandom = {.random = true};

constexpr Operator kRandomOperators[] = {
    define<RandomNormal::read>("RandomNormal", kRandom),
    define<RandomNormal::read>("RandomNormalLike", kRandom, OpClass::kElementwise, same_axis),
    define<RandomUniform::read>("RandomUniform", kRandom),
    define<RandomUniform::read>("RandomUniformLike", kRandom, OpClass::kElementwise, same_axis),
    define<Bernoulli::read>("Bernoulli", kRandom, OpClass::kElementwise, same_axis),
    define<Multinomial::read>("Multinomial", kRandom, batch_first<0>),
};

}  // namespace

Operators random_operators() { return kRandomOperators; }

}  // namespace nnferry
