#pragma once

#include <memory>
#include <string>
#include <vector>

#include "probe/prober.h"

namespace nnferry {

struct ProbeOptions {
  std::string runtime;  // "opencv"
  std::string python;
  std::string output_path;             // or empty, to write nothing
  std::vector<std::string> operators;  // or empty, for all
};

struct ProbeReport {
  std::shared_ptr<const target::Profile> profile;
  std::string output_path;
  int64_t form_count = 0;
  std::vector<probe::FailedForm> failures;
};

// Measures the profile of a real runtime.
ProbeReport probe_runtime(const ProbeOptions& options);

}  // namespace nnferry
