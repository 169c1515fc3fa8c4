#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/commands/precision_cost.h"
#include "api/io/model_file.h"
#include "api/io/samples/picture_options.h"
#include "verify/outputs/compare.h"

namespace nnferry {

struct RunOptions {
  std::string inputs_path;
  std::string output_path;
  std::string expected_path;
  std::optional<double> tolerance;
  int threads = 0;
  EnginePrecision precision = EnginePrecision::kFloat32;
  bool reference = false;  // on the interpreter instead of the engine
  PictureOptions pictures;
};

struct RunOutput {
  std::string name;
  Datum datum;
  std::optional<Comparison> comparison;  // absent where nothing was expected of it
};

struct RunReport {
  std::vector<RunOutput> outputs;
  std::vector<std::string> notes;
  PrecisionCost precision;

  bool agrees() const;
};

RunReport run(const Source& source, const RunOptions& options);

}  // namespace nnferry
