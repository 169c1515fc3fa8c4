#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "ir/model.h"
#include "verify/compare.h"

namespace nnferry {

enum class Verdict { kPassed, kFailed, kNotVerified };

std::string_view name_of(Verdict verdict);  // "passed", "failed", "not verified"

enum class Kinship {
  kRewritten,  // values of one name must be equal
  kPiece,      // as above, and the second takes its inputs from the first one's values of their names
  kUnrelated,  // a name may be shared by chance
};

struct OutputError {
  std::string name;
  std::string type;
  std::optional<Comparison> worst;  // over all samples; absent where it could not be computed
};

struct Verification {
  Verdict verdict = Verdict::kNotVerified;
  std::optional<Problem> divergence;  // the first, where it failed
  std::vector<std::string> checked;
  std::vector<std::string> not_checked;
  std::vector<std::string> notes;
  std::vector<OutputError> outputs;
};

// Runs both models on `inputs`, which are named as in the first, or else on generated ones. The facts of both
// should be set. Fails if the first model does not accept the given inputs.
Verification verify(const Model& first, const Model& second, Kinship kinship,
                    const std::optional<Feeds>& inputs = std::nullopt);

}  // namespace nnferry
