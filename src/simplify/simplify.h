#pragma once

#include <memory>
#include <set>
#include <string>
#include <vector>

#include "ir/model.h"
#include "target/profile.h"

namespace nnferry::simplify {

struct Options {
  int64_t max_growth = 1 << 20;  // bytes that one change may add to the file
  std::set<std::string, std::less<>> skipped;
  std::set<std::string, std::less<>> excluded;  // operators that no pass may bring in
  int64_t max_turns = INT64_MAX;                // stopping early helps to bisect for a faulty pass
  // No pass brings in a node that is illegal for it, except in place of one that is illegal too. May be null.
  std::shared_ptr<const target::Profile> profile;
};

// Runs the passes to a fixed point. A turn is one run of a pass that changes the model. Returns the pass's
// name for each turn.
std::vector<std::string> simplify_model(Model& model, const Options& options = {});

}  // namespace nnferry::simplify
