#pragma once

#include <string>
#include <vector>

#include "api/convert.h"
#include "api/report_parts.h"

namespace nnferry {

struct ExtractOptions {
  std::string output_path;        // empty: nothing is written
  std::vector<std::string> from;  // by default the model's inputs that are needed
  std::vector<std::string> to;    // by default the model's outputs that follow from those
  Samples samples;                // of the whole model, to verify with
  bool verify = true;
};

struct ExtractReport : ConvertReport {
  std::vector<PortSummary> inputs;
  std::vector<PortSummary> outputs;
};

// Writes the part of the model between the named values. Fails if that needs further inputs, and names them.
ExtractReport extract(const Source& source, const ExtractOptions& options);

}  // namespace nnferry
