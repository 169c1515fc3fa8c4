// Normalizations over channels and groups of them.

#include "opset/rules.h"
#include "opset/shared/batch_normalization.h"
#include "opset/shared/elementwise.h"
#include "opset/shared/indices.h"

namespace nnferry::opset {
namespace {

Ints axes_from(int64_t first, Term x) {
  require(x.rank() >= first, "the input has rank {}; it needs a batch and a channel axis", x.rank());
  return iota(x.rank() - first, first);
}

// Reshapes a vector with one element per channel so that it broadcasts to `x`.
Term along_channels(Term vector, Term x) {
  return vector.cast(x.dtype()).unsqueeze(iota(std::ssize(axes_from(2, x)), 1));
}

Term centered(Term x, const Ints& axes) { return x - x.reduce("ReduceMean", axes); }

Term mean_square(Term x, const Ints& axes) { return (x * x).reduce("ReduceMean", axes); }

Term standardized(Term x, const Ints& axes, double epsilon) {
  const Term deviations = centered(x, axes);
  return deviations / (mean_square(deviations, axes) + epsilon).apply("Sqrt");
}

Values scaled_and_shifted(Rewrite& r, Term standard) {
  const Term y = standard * along_channels(r.input(1), standard) + along_channels(r.input(2), standard);
  return {y.cast(r.input(0).dtype())};
}

Values batch_normalization(Rewrite& r) { return batch_normalization_formula(r, r.flag("training_mode")); }

Values instance_normalization(Rewrite& r) {
  const Term x = widened(r.input(0));
  return scaled_and_shifted(r, standardized(x, axes_from(2, x), r.real("epsilon")));
}

Values group_normalization(Rewrite& r) {
  const bool stashes_double = r.integer("stash_type") == static_cast<int>(DType::kDouble);
  const Term x = stashes_double ? r.input(0).cast(DType::kDouble) : widened(r.input(0));
  const int64_t groups = r.integer("num_groups");
  Term group_size = x.size(1) / groups;
  for (const int64_t axis : axes_from(2, x)) group_size = group_size * x.size(axis);
  const Term standard = standardized(x.reshape({0, groups, group_size}), {2}, r.real("epsilon"));
  return scaled_and_shifted(r, reshape_exactly(standard, {x.sizes()}));
}

Values mean_variance_normalization(Rewrite& r) {
  const Term input = r.input(0);
  Ints axes = r.integers("axes");
  const bool divides = r.flag("normalize_variance", true);
  if (r.node().schema->status == Status::kForeign) {
    axes = r.flag("across_channels") ? Ints{0, 1, 2, 3} : Ints{0, 2, 3};
    if (divides && input.dtype() == DType::kFloat && r.target().has("MeanVarianceNormalization"))
      return {input.apply("MeanVarianceNormalization", {}, {{"axes", axes}})};
  }
  if (axes.empty()) axes = iota(input.rank());
  Term y = centered(widened(input), axes);
  if (divides) y = y / (mean_square(y, axes).apply("Sqrt") + r.real("epsilon", 1e-9));
  return {y.cast(input.dtype())};
}

Values lp_normalization(Rewrite& r) {
  const Term x = widened(r.input(0));
  const Term norm = x.reduce(r.integer("p") == 1 ? "ReduceL1" : "ReduceL2", {r.integer("axis")});
  const Term one_where_zero = 1 - (norm > 0).cast(x.dtype());
  return {(x / (norm + one_where_zero)).cast(r.input(0).dtype())};
}

Values local_response_normalization(Rewrite& r) {
  constexpr int64_t kWidest = 256;
  const int64_t size = r.integer("size");
  if (size > kWidest) unsupported("'size' is {}; nnferry decomposes it up to {}", size, kWidest);
  const Term x = widened(r.input(0));
  Ints pads(2 * x.rank());
  pads.at(1) = (size - 1) / 2;
  pads.at(x.rank() + 1) = size / 2;
  const Term squares = (x * x).apply("Pad", {r.ints(pads)});
  Term sum = squares.slice(1, size - 1, INT64_MAX);
  for (int64_t first = 0; first < size - 1; ++first) sum = sum + squares.slice(1, first, first + 1 - size);
  const Term base = sum * (r.real("alpha") / static_cast<double>(size)) + r.real("bias");
  return {(x / binary("Pow", base, r.real("beta"))).cast(r.input(0).dtype())};
}

constexpr Decomposition kNormalizationDecompositions[] = {
    {"BatchNormalization", batch_normalization},
    {"GroupNormalization", group_normalization},
    {"InstanceNormalization", instance_normalization},
    {"LRN", local_response_normalization},
    {"LpNormalization", lp_normalization},
    {"MeanVarianceNormalization", mean_variance_normalization},
};

}  // namespace

Values batch_normalization_formula(Rewrite& r, bool training) {
  enum Input : size_t { kX, kScale, kBias, kMean, kVariance };
  const Term x = widened(r.input(kX));
  const Ints spatial_axes = r.flag("spatial", true) && x.rank() > 2 ? axes_from(2, x) : Ints{};
  const auto given = [&](Input input) { return r.input(input).cast(x.dtype()); };
  const auto spread = [&](Term features) { return features.unsqueeze(iota(std::ssize(spatial_axes), 1)); };
  const auto average = [&](Term values) {
    Ints axes = spatial_axes;
    axes.insert(axes.begin(), 0);
    return values.reduce("ReduceMean", axes, x.rank() == 1);
  };

  const Term mean = training ? average(x) : given(kMean);
  const Term deviations = x - spread(mean);
  const Term variance = training ? average(deviations * deviations) : given(kVariance);
  const Term factor = given(kScale) / (variance + r.real("epsilon")).apply("Sqrt");
  const Term y = (deviations * spread(factor) + spread(given(kBias))).cast(r.input(kX).dtype());
  if (!training) return {y};

  const double momentum = r.real("momentum");
  const auto if_wanted = [&](size_t output, Term statistic) -> Value* {
    return r.wants(output) ? static_cast<Value*>(statistic.cast(r.input(kMean).dtype())) : nullptr;
  };
  return {y, if_wanted(1, given(kMean) * momentum + mean * (1 - momentum)),
          if_wanted(2, given(kVariance) * momentum + variance * (1 - momentum)), if_wanted(3, mean),
          if_wanted(4, variance)};
}

Decompositions normalization_decompositions() { return kNormalizationDecompositions; }

}  // namespace nnferry::opset
