#pragma once

#include <span>
#include <string_view>

#include "ops/core/eval.h"
#include "ops/core/infer.h"

namespace nnferry {

struct Traits {
  std::string_view domain;
  // A bit for each input whose elements the operator only moves, never looks at. Inference then follows
  // symbolic elements through the reference kernel. An output element that comes from no input must be zero.
  uint32_t moved_inputs = 0;
  bool random = false;        // equal inputs may give different outputs
  bool control_flow = false;  // `infer` needs subgraphs, so it is skipped before `eval`
};

inline constexpr Traits kMovesFirstInput = {.moved_inputs = 1};
inline constexpr Traits kMovesAllInputs = {.moved_inputs = UINT32_MAX};

// Every version of one operator.
struct Operator {
  std::string_view name;
  Traits traits;
  void (*infer)(Infer&);
  void (*eval)(Infer&, Eval&, bool infer_first);
};

// `kRead` takes `const Operands&` and returns a struct with `infer(Infer&) const` and `eval(Eval&) const`.
template <auto kRead>
constexpr Operator define(std::string_view name, Traits traits = {}) {
  const auto infer = [](Infer& inference) { kRead(inference).infer(inference); };
  const auto eval = [](Infer& inference, Eval& evaluation, bool infer_first) {
    const auto op = kRead(inference);
    if (infer_first) op.infer(inference);
    op.eval(evaluation);
  };
  return {name, traits, infer, eval};
}

// The table at the end of each family's file; families.inc lists them all.
using Operators = std::span<const Operator>;

}  // namespace nnferry
