#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/model_file.h"
#include "verify/verification.h"

namespace nnferry {

struct ConvertOptions {
  std::string output_path;
  std::optional<int> opset;
  std::vector<std::string> without;  // operators or domains to decompose
  std::string inputs_path;           // real samples to verify with
  bool verify = true;
  bool float16 = false;
};

struct ConvertReport {
  std::string output_path;
  int64_t opset = 0;  // 0 for an MXNet checkpoint
  int64_t nodes = 0;
  std::vector<std::string> notes;
  Verification verification;
};

// Writes nothing unless every check that could be made has passed.
ConvertReport convert(const Source& source, const ConvertOptions& options);

}  // namespace nnferry
