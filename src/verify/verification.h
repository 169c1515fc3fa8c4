#pragma once

#include <optional>
#include <string_view>

#include "ir/model.h"
#include "verify/interface/interface_change.h"
#include "verify/outputs/output_judge.h"
#include "verify/report.h"
#include "verify/samples/sample_loop.h"

namespace nnferry {

// The default tolerances for a model that computes in these types, as fractions of an output's scale.
inline constexpr double kErrorOfFloat16 = 0.02;
inline constexpr double kErrorOfBfloat16 = 0.08;

enum class Relation {
  kRewritten,  // values of one name must be equal
  kPiece,      // as above, and the second was cut out of the first, whose values feed it
  kLossy,      // the second has less precision, so only the outputs count
  kUnrelated,  // a name may be shared by chance
};

struct VerifyOptions {
  Relation relation = Relation::kRewritten;
  GivenSamples samples;                      // named as in the first model
  std::optional<OutputRule> rule;            // for every output; by default that of its precision
  std::string_view subject = "both models";  // as the report calls them
  InterfaceChange interface;                 // from the first model to the second; a piece keeps its inputs
};

// Runs each model on its own and compares the outputs. Runs in lockstep locate a difference, and find one
// that the outputs hide. The facts of both should be set. Fails if the first does not accept a given sample.
Verification verify(const Model& first, const Model& second, const VerifyOptions& options = {});

}  // namespace nnferry
