#pragma once

#include <optional>
#include <set>
#include <vector>

#include "compiler/plan/obstacle.h"
#include "interp/interpreter.h"

namespace nnferry {

// Which branches and loop bodies the samples enter. A library's steps for the others were never run.
class BodyCoverage {
 public:
  explicit BodyCoverage(const Model& model);

  void add(const Feeds& feeds);
  std::vector<Problem> gaps(const std::vector<compiler::FailingBranch>& failing) const;

 private:
  void add_gaps(const Graph& graph, const std::vector<compiler::FailingBranch>& failing,
                std::vector<Problem>& found) const;

  const Model& model_;
  std::optional<Interpreter> interpreter_;
  std::set<const Graph*> untaken_;
};

}  // namespace nnferry
