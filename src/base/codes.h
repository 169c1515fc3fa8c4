#pragma once

#include <cstdint>
#include <string_view>

namespace nnferry {

// Identifies the kind of a problem or a finding. Code tests this, never the text of a message.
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
  kNotLegal,
  kOutOfRange,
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
  kRuntimeFails,
  kNothingWritten,
  // What was checked.
  kValid,
  kLegal,
  kRuns,
  kOutputsAgree,
  kErrorMeasured,
  kBranchForced,
  // What could not be checked.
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
  kRuntimeNotRun,
  kNoRealInputs,
  kOtherSizes,
  kRuntimeDiffers,
  // Notes.
  kNote,
  kOneSizeOnly,
  kRounding,
  kInlinedFunctions,
  kInterfaceChanged,
  kOlderProfile,
  kWorkedAround,
  kSlower,
  kKeptInFloat32,
};

// As reports show it: "output-differs".
std::string_view name_of(Code code);

}  // namespace nnferry
