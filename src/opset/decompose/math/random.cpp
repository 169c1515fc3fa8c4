#include "opset/shared/elementwise.h"

namespace nnferry::opset {
namespace {

// Random bools in the shape of `like`, each true with probability `chance`.
Term drawn_below(Term chance, Term like, Attributes attributes = {}) {
  return widened(like).apply("RandomUniformLike", {}, std::move(attributes)) < chance;
}

Values bernoulli(Rewrite& r) {
  const Term chance = widened(r.input(0));
  Attributes attributes;
  if (r.has("seed")) attributes.emplace_back("seed", r.real("seed"));
  const DType type = r.has("dtype") ? dtype_from_code(r.integer("dtype")) : r.input(0).dtype();
  return {drawn_below(chance, chance, std::move(attributes)).cast(type)};
}

Values dropout(Rewrite& r) {
  const Term x = r.input(0);
  const bool keeps_all = r.is_known("ratio") && r.real("ratio", 0.5) == 0;
  if (keeps_all || !r.flag("training_mode")) {
    if (!r.wants(1)) return {x};
    return {x, r.term(r.scalar(1, DType::kFloat)).apply("Expand", {x.sizes()}).cast(DType::kBool)};
  }
  if (r.has("seed")) unsupported("in training mode, no other operator draws the same mask from 'seed'");
  const Term wide = widened(x);
  const Term chance = 1 - r.optional_input("ratio").value_or(wide.like(0.5)).cast(wide.dtype());
  const Term mask = drawn_below(chance, wide);
  return {(wide * mask.cast(wide.dtype()) / chance).cast(x.dtype()), mask};
}

constexpr Decomposition kRandomDecompositions[] = {{"Bernoulli", bernoulli}, {"Dropout", dropout}};

}  // namespace

Decompositions random_decompositions() { return kRandomDecompositions; }

}  // namespace nnferry::opset
