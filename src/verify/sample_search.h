#pragma once

// Finding generated samples that a model accepts: which sizes and values to try, and when to stop.

#include <functional>
#include <string>

#include "verify/samples.h"

namespace nnferry {

struct SampleOutcome {
  bool counts;    // false if it was set aside for a tamer one
  bool is_clean;  // free of NaN
  bool diverges;  // which ends the search
};

struct SampleJudge {
  // Fails where the model rejects the sample.
  std::function<SampleOutcome(const Feeds&, bool has_tamer_fallback)> compare;
  // Asked before each round but the first.
  std::function<bool(bool for_other_sizes)> wants_more;
};

struct SearchResult {
  std::string gap;  // why there was no sample
  std::string note;
};

SearchResult search_samples(Sampler& sampler, const SampleJudge& judge);

}  // namespace nnferry
