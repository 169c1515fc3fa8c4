#pragma once

// Which samples a model gets, and in which order.

#include <optional>
#include <vector>

#include "verify/samples/lengths.h"
#include "verify/samples/samples.h"

namespace nnferry {

// Without `sizes` or `length` it takes those of the first round.
struct Round {
  Style style;
  std::optional<SizeWish> sizes;
  std::optional<Length> length;
  Untying untying = Untying::kNone;
  bool is_for_its_sizes = false;  // it is left out where the model does not take them
};

// Anything but normally distributed values, or values between 0 and 1.
bool is_extreme(const Style& style);

Round first_round();

// The most telling come first, since a large model gets few. Those that the nodes of the models give no
// reason for are left out. The first has other sizes than `first_round`.
std::vector<Round> later_rounds(const Sampler& sampler, const std::vector<Length>& lengths);

// What one run costs at the sampler's current sizes, as far as the facts show.
double estimated_work(const Sampler& sampler);

// How many Softmax nodes have so few elements to choose among, at the sampler's sizes, that their scores
// hardly count.
int64_t cramped_softmaxes(const Sampler& sampler);

}  // namespace nnferry
