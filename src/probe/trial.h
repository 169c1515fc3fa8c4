#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "probe/expression.h"

namespace nnferry::probe {

// How a trial differs from its row.
struct Variation {
  Placeholders placeholders;
  std::optional<size_t> fed_input;  // a constant input of the operator that is fed at run time instead
  std::string stated_default;       // an attribute that is written out with its default value
  bool states_all_defaults = false;
};

struct Failure {
  std::string kind;    // "it crashes"
  std::string detail;  // the runtime's message, or how the output differs
  bool is_crash = false;
};

// One small model, what it must compute, and what the runtime made of it.
struct Trial {
  Row row;
  Variation variation;
  std::string label;
  Model model;  // with its facts
  Feeds feeds;
  std::vector<Datum> expected;
  const Node* subject = nullptr;  // the operator under test, or a pattern's last node

  bool has_run = false;
  std::optional<Failure> failure;

  bool passed() const { return has_run && !failure; }
};

using Trials = std::vector<std::unique_ptr<Trial>>;

// The row at `opset` of its own domain. `standard_opset` is imported beside another domain. Null if the
// operator cannot be written that way there.
std::unique_ptr<Trial> make_trial(const Row& row, const Variation& variation, int opset, int standard_opset);

// The type of the node's main operand; see target::main_parameter.
DType main_type(const Node& node);

}  // namespace nnferry::probe
