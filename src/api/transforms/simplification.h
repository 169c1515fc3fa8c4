#pragma once

// The parts of the simplifying transform that a target uses too.

#include <string>
#include <vector>

#include "api/pipeline/job.h"
#include "simplify/simplify.h"

namespace nnferry {

// Fails on wrong options.
simplify::Options pass_options(const RewriteOptions& options);

struct Simplified {
  Model model;
  std::vector<std::string> turns;
  Findings notes;
};

// Also inlines local functions, and repairs opset imports and declarations.
Simplified simplified_copy(const Model& original, const simplify::Options& options);

}  // namespace nnferry
