#pragma once

#include <memory>
#include <string>
#include <vector>

#include "analysis/declarations.h"
#include "api/io/model_file.h"
#include "api/report_parts.h"
#include "verify/report.h"

namespace nnferry {

struct InferReport {
  std::string output_path;
  Coverage coverage;
  std::vector<PortSummary> outputs;
  std::vector<std::string> notes;
  Findings gaps;
  std::shared_ptr<Model> model;
  bool is_translation = false;
};

// Declares the type and shape of every value, and writes the model unless `output_path` is empty.
// Fails if a node cannot succeed in any run.
InferReport infer(const Source& source, const std::string& output_path);

}  // namespace nnferry
