#pragma once

// What the decompositions of recurrent cells do with the sums of their gates.

#include <functional>
#include <string>
#include <vector>

#include "opset/rewrite.h"

namespace nnferry::opset {

// Those of one direction.
class Gates {
 public:
  // `default_activations` has one name for each function that the cell uses.
  Gates(Rewrite& r, int64_t direction, int64_t hidden, const std::vector<std::string>& default_activations);

  // This direction's part of an input.
  Term own(std::string_view input) const;
  // Some gates, along the last axis.
  Term part(Term x, int64_t first_gate, int64_t end_gate) const;
  Term activate(size_t which, Term x) const;
  // The next h and c. The nodes go to the graph of `sums` and `c`, which may be a body.
  std::vector<Term> lstm(Term sums, Term c) const;

 private:
  Rewrite& r_;
  int64_t direction_;
  int64_t hidden_;
  std::vector<std::function<Term(Term)>> activations_;
  std::vector<Term> peepholes_;
};

inline const std::vector<std::string> kLstmActivations = {"Sigmoid", "Tanh", "Tanh"};

}  // namespace nnferry::opset
