#pragma once

// Where the fidelity of a model is measured, and what the graph tells of those values.

#include <optional>
#include <string>
#include <vector>

#include "ir/graph.h"
#include "lossy/fidelity/meter.h"
#include "verify/outputs/dataflow.h"

namespace nnferry::lossy {

struct MeasuredValue {
  const Value* value;
  Reading reading;
  // Absent for the output of a linear layer, which may be scores, an embedding or neither.
  std::optional<Measure> measure;
};

// A selection, such as TopK or NonMaxSuppression, orders or drops entries by their values. What follows it
// cannot be compared entry by entry once those are rounded, so the values before it stand in.
struct MeasuredValues {
  std::vector<MeasuredValue> values;
  ValueSet after_selection;
  std::vector<std::string> unmeasured_outputs;

  std::vector<std::string> names() const;
};

// The graph must have its facts and sorted nodes. `rounded` are the values that a change may round first.
MeasuredValues find_measured_values(const Graph& graph, ValueSet rounded);

}  // namespace nnferry::lossy
