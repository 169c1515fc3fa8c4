// The part of Workspace that comes before the first step of a growing stage.

#include "engine/bind/length_analysis.h"
#include "engine/exec/profiling.h"
#include "engine/exec/workspace.h"

namespace nnferry::engine {

// Returns the run's spare rows.
int64_t Workspace::start_growing(const Stage::Growth& growth) {
  const int64_t spare_rows = growth.spare_rows(values_).value();
  const auto start = [&] {
    run_prelude(growth, spare_rows);
    growing_memory_.open(growth, values_, spare_rows);
  };
  if (profile_) {
    profile_->steps.push_back({"", "(masks and lengths)", "prelude", milliseconds_of(start)});
  } else {
    start();
  }
  return spare_rows;
}

void Workspace::run_prelude(const Stage::Growth& growth, int64_t spare_rows) {
  for (const Stage::Early& early : growth.prelude) {
    if (early.operation) {
      keep_outputs(*early.operation, evaluate(*early.operation));
    } else {
      computed_[early.index] =
          early.source != kOmitted ? *values_[early.source] : tensor_for(early.fact, spare_rows);
    }
  }
}

}  // namespace nnferry::engine
