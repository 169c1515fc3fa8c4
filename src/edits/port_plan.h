#pragma once

// Checks the options that change the type, layout or scale of inputs and outputs, and gathers them by port.

#include <optional>
#include <string>
#include <vector>

#include "edits/options.h"
#include "ir/graph.h"

namespace nnferry::edits {

struct PortEdit {
  std::string name;
  bool is_input = false;
  Type before;
  DType dtype = DType::kUnknown;  // the new one, which may be the old one
  std::optional<Layout> layout;
  std::optional<Normalization> normalization;
  int64_t channel_axis = 0;  // in the old layout, if the normalization has several channels

  // The permutation of a Transpose from the old layout to the new one.
  Ints permutation() const;
  Type after() const;
};

// One for each port that changes. The graph's facts must be set. Fails on an option that does not fit.
std::vector<PortEdit> plan_ports(const Graph& graph, const Options& options);

}  // namespace nnferry::edits
