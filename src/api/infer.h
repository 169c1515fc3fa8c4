#pragma once

#include <string>
#include <vector>

#include "analysis/declarations.h"
#include "api/inspect.h"

namespace nnferry {

struct InferReport {
  std::string output_path;
  Coverage coverage;
  std::vector<PortSummary> outputs;
  std::vector<std::string> notes;
  std::vector<std::string> not_checked;
};

// Writes the model with the type and shape of every value. Fails if a node cannot succeed in any run.
InferReport infer(const Source& source, const std::string& output_path);

}  // namespace nnferry
