#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/commands/compile.h"

namespace nnferry {

// Loads a library, and compares each of its variants with the original on the reference kernels.
struct LibraryCheck {
  const std::vector<compiler::FixedModel>& originals;
  const std::vector<compiler::FixedModel>& simplified;  // what was compiled
  const GivenSamples& samples;
  std::optional<double> tolerance;

  // Adds the findings and the times to the report. Throws kCheckFailed if an output differs.
  void run(const std::string& path, const compiler::CompiledModel& model, CompileReport& report) const;
};

}  // namespace nnferry
