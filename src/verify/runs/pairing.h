#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "ir/model.h"
#include "verify/interface/interface_change.h"
#include "verify/lockstep/lockstep.h"

namespace nnferry {

// Pairs the inputs and outputs of two models: by name, and the rest by position.
struct Pairing {
  // If the second model was cut out of the first, its inputs are not paired but forwarded from the first
  // model's values.
  Pairing(const Model& first, const Model& second, bool is_piece = false, InterfaceChange change = {});

  // The feeds, named as in the first model, bound to the inputs of either. Floats take the declared
  // precision.
  Bindings first_inputs(const Feeds& feeds) const;
  Bindings second_inputs(const Feeds& feeds) const;

  // The first model's outputs, in the order of `first_outputs`, as the second should give them.
  std::vector<Datum> as_second_outputs(std::vector<Datum> outputs) const;

  InterfaceChange interface;
  const Graph& first;
  const Graph& second;
  Values fed_first;
  Values fed_second;
  Values first_outputs;
  Values second_outputs;
  std::vector<ForwardedInput> forwarded;
  std::optional<Problem> mismatch;  // an input or output that has no counterpart, or not of its shape
  std::vector<std::string> notes;
};

}  // namespace nnferry
