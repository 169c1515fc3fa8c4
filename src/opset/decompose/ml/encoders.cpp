// Looking up labels, by comparing each element with every key.

#include <algorithm>
#include <cmath>

#include "opset/decompose/ml/predictions.h"
#include "opset/shared/indices.h"

namespace nnferry::opset {
namespace {

// 1 or 0 for each key, along a new last axis. NaN matches NaN.
Term key_matches(Rewrite& r, const Tensor& keys) {
  const Term x = r.input(0).cast(keys.dtype()).unsqueeze({r.input(0).rank()});
  const Term listed = r.term(r.constant(keys));
  const Term is_equal = equals(x, listed);
  const auto is_nan_key = [](double key) { return std::isnan(key); };
  if (!is_float(keys.dtype()) || std::ranges::none_of(keys.as<double>(), is_nan_key))
    return is_equal.cast(DType::kFloat);
  return is_equal.apply("Or", {x.apply("IsNaN").apply("And", {listed.apply("IsNaN")})}).cast(DType::kFloat);
}

Tensor default_label(const Rewrite& r, DType type) {
  if (r.has("default_tensor")) return r.tensor("default_tensor").value();
  return r
      .tensor(type == DType::kString ? "default_string"
              : is_float(type)       ? "default_float"
                                     : "default_int64")
      .value();
}

// Of keys that are equal, the last one counts.
Values relabelled(Rewrite& r, const Tensor& keys, const Tensor& values) {
  require(keys.size() == values.size(), "there are {} values for {} keys", values.size(), keys.size());
  if (keys.size() >= kMaxListedPositions) unsupported("float32 cannot number {} keys", keys.size());
  const Term numbers = r.term(r.constant(Tensor::vector(iota(keys.size(), 1)).cast(DType::kFloat)));
  const Term found =
      (key_matches(r, keys) * numbers).reduce("ReduceMax", {r.input(0).rank()}, /*keep_axes=*/false);
  const Term otherwise =
      r.term(r.constant(default_label(r, values.dtype()).cast(values.dtype()).reshaped({1})));
  return {take(concat({otherwise, r.term(r.constant(values))}, 0), 0, found.cast(DType::kInt64))};
}

Values in_either_direction(Rewrite& r, const Tensor& strings, const Tensor& numbers) {
  return r.input(0).dtype() == DType::kString ? relabelled(r, strings, numbers)
                                              : relabelled(r, numbers, strings);
}

Values category_mapper(Rewrite& r) {
  return in_either_direction(r, stated_list(r, {"cats_strings"}), stated_list(r, {"cats_int64s"}));
}

Values label_encoder(Rewrite& r) {
  if (r.node().schema->version == 1) {
    const Tensor classes = stated_list(r, {"classes_strings"});
    return in_either_direction(r, classes, Tensor::vector(iota(classes.size())));
  }
  return relabelled(r, stated_list(r, {"keys_floats", "keys_int64s", "keys_strings", "keys_tensor"}),
                    stated_list(r, {"values_floats", "values_int64s", "values_strings", "values_tensor"}));
}

// With 'zeros' at 0 an unknown category is an error, which no plain operator raises; it gives zeros here.
Values one_hot_encoder(Rewrite& r) {
  return {key_matches(r, stated_list(r, {"cats_int64s", "cats_strings"}))};
}

constexpr Decomposition kMlEncodersDecompositions[] = {
    {"CategoryMapper", category_mapper, kMlDomain},
    {"LabelEncoder", label_encoder, kMlDomain},
    {"OneHotEncoder", one_hot_encoder, kMlDomain},
};

}  // namespace

Decompositions ml_encoders_decompositions() { return kMlEncodersDecompositions; }

}  // namespace nnferry::opset
