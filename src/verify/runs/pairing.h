#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "ir/model.h"
#include "verify/runs/lockstep.h"

namespace nnferry {

// Which inputs and outputs of two models stand for each other: those of one name, and then the rest in order.
struct Pairing {
  // The inputs of a piece are not paired, but borrowed.
  Pairing(const Model& first, const Model& second, bool is_piece = false);

  // The feeds, named as in the first model, bound to the inputs of either. Floats take the declared
  // precision.
  Bindings first_inputs(const Feeds& feeds) const;
  Bindings second_inputs(const Feeds& feeds) const;

  const Graph& first;
  const Graph& second;
  Values fed_first;
  Values fed_second;
  Values first_outputs;
  Values second_outputs;
  std::vector<Loan> borrowed;
  std::optional<Problem> misfit;  // an input or output that has no counterpart, or not of its shape
  std::vector<std::string> notes;
};

}  // namespace nnferry
