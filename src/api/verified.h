#pragma once

// The step between rewriting a model and saving it.

#include <optional>

#include "ir/model.h"
#include "verify/verification.h"

namespace nnferry {

// Of any result that began as a checkpoint. python/nnferry/pipelines.py knows it by its last words.
inline constexpr const char* kTranslationNotVerified =
    "the numbers of the translation, since there is no MXNet here to run the original";

enum class Running { kRun, kSkip };

// Throws kCheckFailed if the result breaks a rule of ONNX that the original keeps, or computes something
// else. Otherwise says what was and was not verified. Without `inputs` it generates some.
Verification verify_rewrite(Model& original, Model& result, const std::optional<Feeds>& inputs,
                            Running running, Kinship kinship = Kinship::kRewritten);

// For a translation whose original cannot be run: that it is valid, and that it runs.
Verification verify_translation(Model& model, const std::optional<Feeds>& inputs, Running running);

// The report of two steps, each verified against the one before. It has passed only if both have.
Verification after(const std::optional<Verification>& earlier, Verification later);

}  // namespace nnferry
