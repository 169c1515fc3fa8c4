#pragma once

#include <cstdint>
#include <string_view>

namespace nnferry {

// What a problem or a finding is about. Programs go by this, never by a message's text.
enum class Code : uint8_t {
  kNone,
  // Errors that have no more precise code, by their kind.
  kCheckFailed,
  kBadInput,
  kUnsupported,
  // Refusals.
  kCannotMove,
  kCannotFreeSize,
  kMixesSamples,
  kIncompleteCut,
  kTooCostly,
  // Differences.
  kInvalidResult,
  kInterfaceDiffers,
  kOutputDiffers,
  kValueDiffers,
  kNodeDiffers,
  kResultFails,
  kToleranceNotMet,
  kPassAtFault,
  kNothingWritten,
  // What was checked.
  kValid,
  kRuns,
  kOutputsAgree,
  kErrorMeasured,
  kBranchForced,
  // What could not be.
  kNotRun,
  kUnchanged,
  kNoSample,
  kUnknownOperator,
  kRandom,
  kBranchNotRun,
  kOutputNotCompared,
  kOutputConstant,
  kIllConditioned,
  kMxnetNotRun,
  kNoRealInputs,
  kOtherSizes,
  kRuntimeDiffers,
  // Notes.
  kNote,
  kOneSizeOnly,
  kRounding,
  kInlinedFunctions,
  kKeptInFloat32,
};

// As reports show it: "output-differs".
std::string_view name_of(Code code);

}  // namespace nnferry
