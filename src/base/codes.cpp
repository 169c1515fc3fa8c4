#include "base/codes.h"

#include <iterator>

namespace nnferry {
namespace {

struct NamedCode {
  Code code;
  std::string_view name;
};

constexpr NamedCode kCodeNames[] = {
    {Code::kCheckFailed, "check-failed"},
    {Code::kBadInput, "bad-input"},
    {Code::kUnsupported, "unsupported"},
    {Code::kCannotMove, "cannot-move"},
    {Code::kCannotFreeSize, "cannot-free-size"},
    {Code::kMixesSamples, "mixes-samples"},
    {Code::kIncompleteCut, "incomplete-cut"},
    {Code::kNotLegal, "not-legal"},
    {Code::kOutOfRange, "out-of-range"},
    {Code::kTooCostly, "too-costly"},
    {Code::kInvalidResult, "invalid-result"},
    {Code::kInterfaceDiffers, "interface-differs"},
    {Code::kOutputDiffers, "output-differs"},
    {Code::kValueDiffers, "value-differs"},
    {Code::kNodeDiffers, "node-differs"},
    {Code::kResultFails, "result-fails"},
    {Code::kToleranceNotMet, "tolerance-not-met"},
    {Code::kPassAtFault, "pass-at-fault"},
    {Code::kRuntimeFails, "runtime-fails"},
    {Code::kNothingWritten, "nothing-written"},
    {Code::kValid, "valid"},
    {Code::kLegal, "legal"},
    {Code::kRuns, "runs"},
    {Code::kOutputsAgree, "outputs-agree"},
    {Code::kErrorMeasured, "error-measured"},
    {Code::kBranchForced, "branch-forced"},
    {Code::kNotRun, "not-run"},
    {Code::kUnchanged, "unchanged"},
    {Code::kNoSample, "no-sample"},
    {Code::kUnknownOperator, "unknown-operator"},
    {Code::kRandom, "random"},
    {Code::kBranchNotRun, "branch-not-run"},
    {Code::kOutputNotCompared, "output-not-compared"},
    {Code::kOutputConstant, "output-constant"},
    {Code::kIllConditioned, "ill-conditioned"},
    {Code::kMxnetNotRun, "mxnet-not-run"},
    {Code::kRuntimeNotRun, "runtime-not-run"},
    {Code::kNoRealInputs, "no-real-inputs"},
    {Code::kOtherSizes, "other-sizes"},
    {Code::kRuntimeDiffers, "runtime-differs"},
    {Code::kNote, "note"},
    {Code::kOneSizeOnly, "one-size-only"},
    {Code::kRounding, "rounding"},
    {Code::kInlinedFunctions, "inlined-functions"},
    {Code::kInterfaceChanged, "interface-changed"},
    {Code::kOlderProfile, "older-profile"},
    {Code::kWorkedAround, "worked-around"},
    {Code::kSlower, "slower"},
    {Code::kKeptInFloat32, "kept-in-float32"},
};
static_assert(std::size(kCodeNames) == static_cast<size_t>(Code::kKeptInFloat32));

}  // namespace

std::string_view name_of(Code code) {
  for (const NamedCode& entry : kCodeNames) {
    if (entry.code == code) return entry.name;
  }
  return "";
}

}  // namespace nnferry
