#pragma once

// Which samples a model gets, and in which order.

#include <optional>
#include <vector>

#include "verify/input_analysis/lengths.h"
#include "verify/samples/sampler.h"

namespace nnferry {

// The plan for one sample. Without `sizes` or `length` it uses the sizes of the first round.
struct Round {
  Style style;
  std::optional<SizePreference> sizes;
  std::optional<Length> length;
  Untying untying = Untying::kNone;
  bool is_for_its_sizes = false;  // skip the round if the model rejects its sizes
};

// Anything but normally distributed values, or values between 0 and 1.
bool is_extreme(const Style& style);

Round first_round();

// The most useful rounds come first, since a large model gets only a few. Rounds that no node of the models
// calls for are left out. The first has other sizes than `first_round`.
std::vector<Round> later_rounds(const Sampler& sampler, const std::vector<Length>& lengths);

// What one run costs at the sampler's current sizes, as far as the facts show.
double estimated_work(const Sampler& sampler);

// How many Softmax nodes have so short an axis at the sampler's sizes that their scores hardly matter.
int64_t count_tiny_softmaxes(const Sampler& sampler);

}  // namespace nnferry
