#pragma once

#include <string>

#include "api/model_file.h"
#include "verify/verification.h"

namespace nnferry {

struct DiffOptions {
  std::string other_path;
  std::string other_params_path;
  std::string inputs_path;  // named as in the first model
};

// Whether two models compute the same. The shapes that `source` chooses apply to both.
Verification diff(const Source& source, const DiffOptions& options);

}  // namespace nnferry
