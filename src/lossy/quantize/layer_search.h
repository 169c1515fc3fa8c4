#pragma once

// Leaves the layers in float that cost most accuracy for least time, until the error is within the tolerance.

#include <set>
#include <vector>

#include "lossy/fidelity/judge.h"
#include "lossy/quantize/recipe.h"
#include "lossy/quantize/statistics/sample_split.h"

namespace nnferry::lossy::quant {

struct SearchResult {
  Selection selection;
  // On the held-out samples. It fails if too much would have to stay in float.
  std::vector<Fidelity> fidelity;
  // Of each layer: the share of the tolerance that goes back to it. Empty unless that was measured.
  std::vector<double> error_shares;
  std::set<size_t> lone_layers;  // left in float for speed, and not for their error
};

// Each layer's error is measured only if some must stay in float, or with `measures_layers`.
SearchResult select_layers(const Model& model, const Recipe& recipe, const SampleSplit& split, Judge& judge,
                           bool measures_layers);

}  // namespace nnferry::lossy::quant
