#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "rewrite/recognize/recognize.h"

namespace nnferry {

// Walks from a node towards its inputs and records the nodes that it matches. To backtrack, work on a copy.
class Matcher {
 public:
  // factor * (product of `above`) / (product of `below`)
  struct Product {
    double factor = 1;
    Values above;
    Values below;
  };

  Matcher(const Node& last, const ConstantLookup& constants) : last_(&last), constants_(&constants) {}

  // The node that gives `value`, if it is an `op` with all its operands that broadcasts as NumPy does.
  const Node* peek(const Value* value, std::string_view op) const;
  const Node* take(const Value* value, std::string_view op);

  const Tensor* constant(const Value* value) const { return value ? (*constants_)(value) : nullptr; }
  // A float constant with one element, and the same of any type.
  std::optional<double> number(const Value* value);
  std::optional<double> exponent(const Node& power);
  void note_rank(int64_t rank);
  // Whether `found` is `wanted` but for rounding to the type of the numbers seen.
  bool near(double found, double wanted) const;

  // Takes apart multiplications and divisions, except those whose results are also used elsewhere.
  Product product(Value* value);

  // Nothing if something outside the nodes taken needs one of their results.
  std::optional<Match> finish(Value* input) const;

 private:
  void add_factors(Value* value, bool divides, Product& product);

  const Node* last_;
  const ConstantLookup* constants_;
  std::vector<const Node*> taken_;
  int64_t least_rank_ = 0;
  DType number_type_ = DType::kFloat;
};

}  // namespace nnferry
