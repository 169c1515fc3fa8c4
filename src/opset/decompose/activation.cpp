#include "opset/rules.h"

namespace nnferry::opset {
namespace {

Values hard_swish(Rewrite& r) {
  const Term x = r.input(0);
  return {x * x.apply("HardSigmoid", {}, {{"alpha", 1.0 / 6}, {"beta", 0.5}})};
}

Values mish(Rewrite& r) {
  const Term x = r.input(0);
  return {x * x.apply("Softplus").apply("Tanh")};
}

constexpr Decomposition kDecompositions[] = {
    {"HardSwish", hard_swish},
    {"Mish", mish},
};

}  // namespace

Decompositions activation_decompositions() { return kDecompositions; }

}  // namespace nnferry::opset
