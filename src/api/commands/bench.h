#pragma once

#include <string>
#include <vector>

#include "api/commands/precision_cost.h"
#include "api/io/model_file.h"
#include "api/io/samples/picture_options.h"
#include "engine/session.h"

namespace nnferry {

struct BenchOptions {
  std::string inputs_path;
  std::vector<std::string> more_inputs_paths;  // a timed run goes through these too
  std::string output_path;                     // for the first inputs, after the timed runs
  std::string instruction_set;                 // the whole process is limited to it during the benchmark
  int threads = 0;
  EnginePrecision precision = EnginePrecision::kFloat32;
  int runs = 0;  // 0: as many as fit in about a second, and at least five
  bool profile = false;
  PictureOptions pictures;
};

struct BenchReport {
  double load_ms = 0;  // reading and compiling
  double first_ms = 0;
  double min_ms = 0;
  double median_ms = 0;
  int runs = 0;
  int threads = 0;
  std::vector<StepProfile> profile;
  std::vector<std::string> notes;
  PrecisionCost precision;
};

BenchReport bench(const Source& source, const BenchOptions& options);

}  // namespace nnferry
