#pragma once

#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/model_file.h"
#include "api/run_files.h"
#include "verify/verification.h"

namespace nnferry {

struct ConvertOptions {
  std::string output_path;  // empty: nothing is written
  std::optional<int> opset;
  std::vector<std::string> without;  // operators or domains to decompose
  Samples samples;                   // to verify with
  bool verify = true;
  bool float16 = false;
};

struct ConvertReport {
  std::string output_path;
  int64_t opset = 0;  // 0 for an MXNet checkpoint
  int64_t nodes = 0;
  std::vector<std::string> notes;
  Verification verification;
  std::shared_ptr<Model> model;  // for an MXNet checkpoint, the model that it was made from
  bool is_translation = false;
};

// Writes nothing unless every check that could be made has passed.
ConvertReport convert(const Source& source, const ConvertOptions& options);

}  // namespace nnferry
