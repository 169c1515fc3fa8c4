#pragma once

#include <memory>
#include <string>
#include <vector>

#include "analysis/cost.h"
#include "api/model_file.h"
#include "api/run_files.h"
#include "simplify/simplify.h"
#include "verify/verification.h"

namespace nnferry {

struct SimplifyOptions {
  std::string output_path;           // empty: nothing is written
  std::vector<std::string> skipped;  // passes
  int64_t max_growth = simplify::Options().max_growth;
  bool keep_defaults = false;  // weights that are also inputs stay so
  Samples samples;             // to verify with
  bool verify = true;
  bool float16 = false;
};

struct SimplifyReport {
  std::string output_path;
  int64_t opset = 0;
  Cost before;
  Cost after;
  std::vector<std::string> passes;  // those that changed something
  std::vector<std::string> notes;
  Verification verification;
  std::shared_ptr<Model> model;
  bool is_translation = false;
};

// In subgraphs too.
int64_t node_count(const Cost& cost);

// Writes nothing unless every check that could be made has passed.
SimplifyReport simplify_file(const Source& source, const SimplifyOptions& options);

}  // namespace nnferry
