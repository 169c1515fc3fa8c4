#pragma once

#include <span>
#include <string_view>

#include "ops/core/eval.h"
#include "ops/core/infer.h"
#include "ops/traits/traits.h"

namespace nnferry {

// Every version of one operator.
struct Operator {
  std::string_view name;
  Traits traits;
  void (*infer)(Infer&);
  void (*eval)(Infer&, Eval&, bool infer_first);
};

// `kRead` takes `const Operands&` and returns a struct with `infer(Infer&) const` and `eval(Eval&) const`.
// `parts` add classes and rules to the traits.
template <auto kRead, class... Parts>
constexpr Operator define(std::string_view name, Traits traits = {}, Parts... parts) {
  const auto infer = [](Infer& inference) { kRead(inference).infer(inference); };
  const auto eval = [](Infer& inference, Eval& evaluation, bool infer_first) {
    const auto op = kRead(inference);
    if (infer_first) op.infer(inference);
    op.eval(evaluation);
  };
  return {name, with_traits(traits, parts...), infer, eval};
}

// For an operator of the default domain that states only classes and rules.
template <auto kRead, TraitPart First, class... Parts>
constexpr Operator define(std::string_view name, First first, Parts... parts) {
  return define<kRead>(name, Traits{}, first, parts...);
}

// The table at the end of each family's file; families.inc lists them all.
using Operators = std::span<const Operator>;

}  // namespace nnferry
