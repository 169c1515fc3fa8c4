#pragma once

#include <string>
#include <vector>

#include "target/profile.h"
#include "verify/runtimes/real_runtime.h"

namespace nnferry::probe {

struct FailedForm {
  std::string form;    // "Conv-11: Op<...>(...), T is double"
  std::string kind;    // "it crashes"
  std::string detail;  // the runtime's message, or how the output differs
};

struct Measurement {
  target::Profile profile;
  int64_t form_count = 0;
  std::vector<FailedForm> failures;
};

// Runs small models in the runtime, and returns the profile that they show. If `operators` has any keys, only
// those operators and the patterns made of them are tried, and the profile allows all others.
Measurement measure(RealRuntime& runtime, const std::vector<std::string>& operators = {});

// Fails unless each key names an operator that has probe models.
void require_probed_operators(const std::vector<std::string>& operators);

}  // namespace nnferry::probe
