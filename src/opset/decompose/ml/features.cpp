// Choosing, joining and rescaling features.

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/text.h"
#include "opset/decompose/ml/predictions.h"
#include "opset/shared/indices.h"

namespace nnferry::opset {
namespace {

// One value for all features, or one for each.
Term per_feature(Rewrite& r, const Tensor& list, DType type) {
  return r.term(r.constant(list.reshaped(list.size() == 1 ? Ints{} : Ints{list.size()}).cast(type)));
}

Values scaler(Rewrite& r) {
  const DType type = r.input(0).dtype() == DType::kDouble ? DType::kDouble : DType::kFloat;
  Term x = r.input(0).cast(type);
  if (r.has("offset")) x = x - per_feature(r, stated_list(r, {"offset"}), type);
  if (r.has("scale")) x = x * per_feature(r, stated_list(r, {"scale"}), type);
  return {x.cast(DType::kFloat)};
}

// A row whose norm is zero stays as it is.
Values normalizer(Rewrite& r) {
  const Term x = r.input(0).cast(DType::kFloat);
  const std::string norm = r.text("norm");
  const Ints last = {x.rank() - 1};
  const auto above_zero = [](Term sum) { return binary("Max", sum, std::numeric_limits<float>::min()); };
  if (norm == "L1") return {x / above_zero(x.apply("Abs").reduce("ReduceSum", last))};
  if (norm == "L2") return {x / above_zero((x * x).reduce("ReduceSum", last)).apply("Sqrt")};
  require(norm == "MAX", "'norm' has the unknown value {}", quote(norm));
  const Term top = x.reduce("ReduceMax", last);
  return {x / (top + equals(top, 0).cast(DType::kFloat))};
}

Values imputer(Rewrite& r) {
  const Term x = r.input(0);
  const Tensor fills = stated_list(r, {"imputed_value_floats", "imputed_value_int64s"});
  const Tensor missing =
      r.tensor(is_float(fills.dtype()) ? "replaced_value_float" : "replaced_value_int64").value();
  const Term is_missing =
      std::isnan(missing.item<double>()) ? x.apply("IsNaN") : equals(x, per_feature(r, missing, x.dtype()));
  return {where(is_missing, per_feature(r, fills, x.dtype()), x)};
}

Values binarizer(Rewrite& r) {
  const Term x = r.input(0);
  return {((is_float(x.dtype()) ? x : x.cast(DType::kDouble)) > r.real("threshold")).cast(x.dtype())};
}

Values array_feature_extractor(Rewrite& r) {
  const Term x = r.input(0), indices = r.input(1).rank() == 1 ? r.input(1) : r.input(1).reshape({-1});
  if (x.rank() > 1) return {take(x, x.rank() - 1, indices)};
  // Converters look up the label of the best class so.
  const std::optional<Tensor>& labels = x.fact().constant;
  return {(labels ? class_labels(r, *labels, indices) : take(x, 0, indices)).unsqueeze({0})};
}

// Each input is cut or padded with zeros to its stated width.
Values feature_vectorizer(Rewrite& r) {
  const Ints widths = r.integers("inputdimensions");
  std::vector<Term> parts;
  for (size_t position = 0; position < widths.size(); ++position) {
    Term x = r.input(position).cast(DType::kFloat);
    if (x.rank() != 2) x = x.apply("Flatten", {}, {{"axis", x.rank() < 2 ? 0 : 1}});
    const int64_t lack = widths[position] - x.fixed_size(1);
    parts.push_back(lack > 0 ? x.apply("Pad", {r.ints({0, 0, 0, lack})}) : x.slice(1, 0, widths[position]));
  }
  return {concat(parts, 1)};
}

constexpr Decomposition kMlFeaturesDecompositions[] = {
    {"ArrayFeatureExtractor", array_feature_extractor, kMlDomain},
    {"Binarizer", binarizer, kMlDomain},
    {"FeatureVectorizer", feature_vectorizer, kMlDomain},
    {"Imputer", imputer, kMlDomain},
    {"Normalizer", normalizer, kMlDomain},
    {"Scaler", scaler, kMlDomain},
};

}  // namespace

Decompositions ml_features_decompositions() { return kMlFeaturesDecompositions; }

}  // namespace nnferry::opset
