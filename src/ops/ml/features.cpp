// Choosing, joining and rescaling features.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "ops/core/rows.h"
#include "ops/ml/lookup.h"
#include "ops/ml/scores.h"
#include "ops/tensor/movement.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

// Checks that a list has either a single value or one value per feature.
void check_per_feature(const Operands& op, int64_t length, std::string_view what) {
  require(length > 0, "there are no {}", what);
  if (length > 1)
    unify(op.rank(0) == 0 ? 1 : op.shape(0).back(), length, fmt::format("the features and the {}", what));
}

struct ArrayFeatureExtractor {
  static ArrayFeatureExtractor read(const Operands&) { return {}; }

  void infer(Infer& c) const {
    require(c.rank(0) > 0, "the input is a scalar; it needs an axis of features");
    Shape y = c.rank(0) == 1 ? Shape{1, 0} : c.shape(0);
    y.back() = c.input(1).shape ? product(c.shape(1)) : Dim::unknown();
    c.set_shape(0, y);
  }

  void eval(Eval& c) const {
    const Tensor& x = c.input(0);
    const Ints indices = c.input(1).ints();
    for (const int64_t index : indices) {
      require(index >= 0 && index < x.dim(-1), "index {} is outside [0, {})", index, x.dim(-1));
    }
    c.set(0, take_along(x, x.rank() - 1, indices).reshaped(c.output_shape(0)));
  }
};

// Each input is truncated or zero-padded to its width in `inputdimensions`.
struct FeatureVectorizer {
  Ints widths;

  static FeatureVectorizer read(const Operands& op) { return {op.integers("inputdimensions")}; }

  void infer(Infer& c) const {
    require(widths.size() == c.input_count() && std::ranges::min(widths) >= 0,
            "'inputdimensions' is {}; it needs a size for each of {} inputs", to_string(widths),
            c.input_count());
    Dim rows = Dim::unknown();
    for (size_t position = 0; position < widths.size(); ++position) {
      if (!c.input(position).shape) continue;
      rows = unify(c.rank(position) < 2 ? 1 : c.shape(position)[0], rows, "the rows of the inputs");
    }
    c.set_shape(0, {rows, std::accumulate(widths.begin(), widths.end(), int64_t{0}, checked_add)});
  }

  void eval(Eval& c) const {
    const int64_t rows = c.output_shape(0)[0];
    std::vector<Tensor> parts;
    for (size_t position = 0; position < widths.size(); ++position) {
      const Tensor x = c.input(position).cast(DType::kFloat);
      const int64_t width = rows == 0 ? 0 : x.size() / rows;
      const int64_t kept = std::min(width, widths[position]);
      parts.push_back(narrow(x.reshaped({rows, width}), 1, 0, kept));
      parts.push_back(Tensor::zeros(DType::kFloat, {rows, widths[position] - kept}));
    }
    c.set(0, concatenate(parts, 1));
  }
};

struct Binarizer {
  double threshold;

  static Binarizer read(const Operands& op) { return {op.real("threshold")}; }

  void infer(Infer& c) const { c.set_shape(0, c.shape(0)); }

  void eval(Eval& c) const {
    std::vector<double> y = c.input(0).as<double>().copy();
    for (double& value : y) value = value > threshold ? 1 : 0;
    c.set(0, std::move(y));
  }
};

struct Imputer {
  Tensor imputed;
  Tensor replaced;

  static Imputer read(const Operands& op) {
    const Tensor imputed = one_list_of(op, {"imputed_value_floats", "imputed_value_int64s"});
    return {imputed, *op.tensor(is_float(imputed.dtype()) ? "replaced_value_float" : "replaced_value_int64")};
  }

  void infer(Infer& c) const {
    check_per_feature(c, imputed.size(), "imputed values");
    c.set_shape(0, c.shape(0));
  }

  void eval(Eval& c) const {
    with_wide_type(c.input(0).dtype(), [&]<class T>(T) {
      const T missing = replaced.item<T>();
      const Elements<T> fills = imputed.as<T>();
      std::vector<T> y = c.input(0).as<T>().copy();
      for (size_t i = 0; i < y.size(); ++i) {
        if (y[i] == missing || (std::isnan(y[i]) && std::isnan(missing))) y[i] = fills[i % fills.size()];
      }
      c.set(0, std::move(y));
    });
  }
};

struct Scaler {
  std::vector<double> offsets;
  std::vector<double> scales;

  static Scaler read(const Operands& op) {
    return {op.has("offset") ? op.reals("offset") : Scores{0},
            op.has("scale") ? op.reals("scale") : Scores{1}};
  }

  void infer(Infer& c) const {
    check_per_feature(c, std::ssize(offsets), "offsets");
    check_per_feature(c, std::ssize(scales), "scales");
    c.set_shape(0, c.shape(0));
  }

  // The difference is rounded to float as in ONNX Runtime. A tree ensemble often follows, and the last bit
  // can decide a comparison with its thresholds.
  void eval(Eval& c) const {
    const bool is_double = c.input(0).dtype() == DType::kDouble;
    std::vector<double> y = c.input(0).as<double>().copy();
    size_t offset = 0;
    size_t scale = 0;
    for (double& value : y) {
      const double centered = value - offsets[offset];
      value = (is_double ? centered : static_cast<float>(centered)) * scales[scale];
      if (++offset == offsets.size()) offset = 0;
      if (++scale == scales.size()) scale = 0;
    }
    c.set(0, std::move(y));
  }
};

struct Normalizer {
  enum class Norm { kMax, kL1, kL2 };

  Norm norm;

  static Normalizer read(const Operands& op) { return {op.choice<Norm>("norm", {"MAX", "L1", "L2"})}; }

  void infer(Infer& c) const {
    feature_matrix_shape(c);
    c.set_shape(0, c.shape(0));
  }

  double norm_of(std::span<const double> row) const {
    if (norm == Norm::kMax) return std::ranges::max(row);
    double sum = 0;
    for (const double value : row) sum += norm == Norm::kL1 ? std::abs(value) : value * value;
    return norm == Norm::kL1 ? sum : std::sqrt(sum);
  }

  void eval(Eval& c) const {
    const Tensor& x = c.input(0);
    c.set(0, map_rows(x, Rows(x.shape(), x.rank() - 1), [&](std::span<double> row) {
            const double divisor = norm_of(row);
            if (divisor == 0) return;
            for (double& value : row) value /= divisor;
          }));
  }
};

// It picks along the last axis, with its indices flattened.
AxisMap extractor_axes(const AxisQuery& query) {
  if (query.position == 1 && query.axis == 0) return {{{1, {0}}}, {-1}};
  if (query.from_end() == -1) combines_elements();
  return same_axis(query);
}

constexpr Operator kFeaturesOperators[] = {
    define<ArrayFeatureExtractor::read>("ArrayFeatureExtractor", kMachineLearning, extractor_axes),
    define<FeatureVectorizer::read>("FeatureVectorizer", kMachineLearning, feature_rows),
    define<Binarizer::read>("Binarizer", kMachineLearning, OpClass::kElementwise, same_axis),
    define<Imputer::read>("Imputer", kMachineLearning, mixes_last_axis),
    define<Scaler::read>("Scaler", kMachineLearning, mixes_last_axis),
    define<Normalizer::read>("Normalizer", kMachineLearning, OpClass::kNormalization, mixes_last_axis),
};

}  // namespace

Operators features_operators() { return kFeaturesOperators; }

}  // namespace nnferry
