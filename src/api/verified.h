#pragma once

// The step between rewriting a model and saving it.

#include <optional>
#include <string>
#include <vector>

#include "ir/model.h"
#include "verify/verification.h"

namespace nnferry {

// Lines of `not_checked` that several pipelines give.
inline constexpr const char* kTranslationNotVerified =
    "the numbers of the translation, since there is no MXNet here to run the original";
inline constexpr const char* kNothingRun = "the numbers: nothing was run, because of --no-verify";
inline constexpr const char* kNothingChanged = "the numbers, since no node or weight was changed";

// Those of the lines that leave room for doubt, and so deserve a warning.
std::vector<std::string> doubts_among(std::vector<std::string> not_checked);

enum class Running { kRun, kSkip };

inline Running running_if(bool verify) { return verify ? Running::kRun : Running::kSkip; }

// Throws kCheckFailed.
[[noreturn]] void fail_verification(const Problem& finding,
                                    const std::string& remedy = "please report this as a fault of nnferry");

// Throws kCheckFailed if the result breaks a rule of ONNX that the original keeps, or computes something
// else. Otherwise says what was and was not verified. Without `inputs` it generates some.
Verification verify_rewrite(Model& original, Model& result, const std::optional<Feeds>& inputs,
                            Running running, Kinship kinship = Kinship::kRewritten);

// For a translation whose original cannot be run: that it is valid, and that it runs.
Verification verify_translation(Model& model, const std::optional<Feeds>& inputs, Running running);

// Converting a checkpoint includes its translation, so that it never passes.
void leave_translation_open(Verification& report);

// The report of two steps, each verified against the one before. It has passed only if both have.
Verification after(const std::optional<Verification>& earlier, Verification later);

}  // namespace nnferry
