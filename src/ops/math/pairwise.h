#pragma once

// Operators that combine their inputs element by element.

#include "ops/core/operator.h"
#include "ops/core/scalar_formulas.h"

namespace nnferry {

// How the shapes of the inputs are broadcast against each other.
struct Broadcasting {
  enum class Rule { kNone, kOntoFirst, kMutual };

  Rule rule = Rule::kMutual;
  // The number of axes of the first input that follow those aligned with the second.
  int64_t trailing_axes = 0;

  // Before version 7, the attributes `broadcast` and `axis` decide.
  static Broadcasting of_binary(const Operands& op);
  static Broadcasting of_variadic(const Operands& op);

  void infer(Infer& c) const;
  // An input broadcast to the shape of the output.
  Tensor expanded(const Eval& c, size_t position) const;
};

struct PairFormula {
  BinaryFormula numeric;
  Dim (*symbolic)(const Dim&, const Dim&) = nullptr;
};

// Combines the inputs from left to right, computing in the wide type of the first.
struct Pairwise {
  PairFormula formula;
  Broadcasting broadcasting;

  template <const PairFormula& kFormula>
  static Pairwise binary(const Operands& op) {
    return {kFormula, Broadcasting::of_binary(op)};
  }
  template <const PairFormula& kFormula>
  static Pairwise variadic(const Operands& op) {
    return {kFormula, Broadcasting::of_variadic(op)};
  }

  void infer(Infer& c) const;
  void eval(Eval& c) const { c.set(0, wide_result(c)); }
  Tensor wide_result(const Eval& c) const;
};

}  // namespace nnferry
