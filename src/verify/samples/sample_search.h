#pragma once

// Finding generated samples that a model accepts: which sizes and values to try, and when to stop.

#include <functional>
#include <optional>

#include "base/error.h"
#include "verify/samples/sampler.h"

namespace nnferry {

struct SampleKind {
  bool has_milder_fallback;  // less extreme values follow if this sample is set aside
  bool is_extreme;           // anything but normally distributed values, or values between 0 and 1
};

struct SampleOutcome {
  bool counts;    // false if it was set aside for a milder one
  bool is_clean;  // free of NaN
  bool diverges;  // which ends the search
};

struct SampleJudge {
  // Fails where the model rejects the sample.
  std::function<SampleOutcome(const Feeds&, SampleKind)> compare;
  // Asked before each round but the first.
  std::function<bool(bool for_other_sizes)> wants_more;
  // Whether to draw one more ordinary sample after the planned ones. It may be unset.
  std::function<bool()> wants_extra = {};
};

struct SearchResult {
  std::optional<Problem> gap;  // why there was no sample
  std::optional<Problem> note;
};

enum class Extremes { kInclude, kLeaveOut };

// The first sample is normally distributed. The others follow in order of usefulness.
SearchResult search_samples(Sampler& sampler, const SampleJudge& judge,
                            Extremes extremes = Extremes::kInclude);

}  // namespace nnferry
