#include "api/quantize/checks.h"

#include <algorithm>
#include <cmath>

#include "base/progress.h"
#include "base/text.h"
#include "ir/traversal.h"
#include "lossy/observer.h"
#include "target/model_check.h"
#include "verify/runs/runner.h"
#include "verify/static/validity.h"

namespace nnferry {
namespace {

// A search for another tolerance may end elsewhere, and two digits may round down.
constexpr double kRoomInAdvice = 1.25;
// A real runtime takes its samples all at once.
constexpr size_t kMostRuntimeSamples = 30;

std::string measured_text(const lossy::Fidelity& output, std::string_view where) {
  return fmt::format("{} has {}{}: an error of {:.2g}, where the tolerance is {:.2g}", quote(output.output),
                     output.text(), where, output.error, output.tolerance);
}

[[noreturn]] void fail_unwritten(ErrorKind kind, std::vector<Problem> problems, std::string what,
                                 Remedy remedy, Code code) {
  problems.push_back({{}, std::move(what) + ", so nothing was written", std::move(remedy), code});
  throw Error(kind, std::move(problems));
}

void add_gaps(lossy::quant::Quantizer& quantizer, const GivenSamples& samples, Verification& found) {
  const lossy::MeasuredValues& measured = quantizer.measured();
  if (!measured.unmeasured_outputs.empty()) {
    found.gaps.add(
        Code::kOutputNotCompared,
        fmt::format(
            "the error of {}, since a selection such as TopK orders their entries by the rounded values; the "
            "values before it were measured instead",
            quoted_list(measured.unmeasured_outputs)));
  }
  for (const std::string& name : quantizer.judge().constant_values()) {
    found.gaps.add(Code::kOutputConstant, fmt::format("{}, which is the same on all samples", quote(name)),
                   advise("give more varied ones with {}", Option::kInputs));
  }
  if (!samples.are_real())
    found.gaps.add(Code::kNoRealInputs,
                   fmt::format("the error on real inputs, since {}", samples.assumption));
}

}  // namespace

void require_within_tolerance(const std::vector<lossy::Fidelity>& outputs, const Model& original,
                              std::string_view where) {
  if (std::ranges::all_of(outputs, &lossy::Fidelity::passes)) return;
  std::vector<Problem> problems;
  double reached = 0;
  for (const lossy::Fidelity& output : outputs) {
    reached = std::max(reached, output.error);
    if (!output.passes())
      problems.push_back({.what = measured_text(output, where), .code = Code::kOutputDiffers});
  }
  for_each_node(original, [&](const Node& node) {
    if (is_random(node))
      problems.push_back(
          {node.place(), "its random numbers differ from run to run, and count as error", {}, Code::kRandom});
  });
  Remedy remedy;
  if (std::isfinite(reached))
    remedy = advise("accept that error with {}", Option::kTolerance,
                    fmt::format("{:.2g}", kRoomInAdvice * reached));
  const std::string what = where.empty()
                               ? "the tolerance is not met even with the most harmful layers left unquantized"
                               : fmt::format("the tolerance is not met{}", where);
  fail_unwritten(ErrorKind::kCheckFailed, std::move(problems), what, remedy, Code::kToleranceNotMet);
}

QuantizedChecks::QuantizedChecks(const QuantizeOptions& options, const target::Profile* profile)
    : profile_(profile) {
  if (profile == nullptr || options.python.empty()) return;
  require(!profile->runtime.empty(),
          "the profile {} names no runtime to run; add the key 'runtime', or leave out {}",
          quote(profile->name), Option::kPython);
  runtime_.emplace(profile->runtime, options.python);
}

void QuantizedChecks::check(Model& original, Model& result, const GivenSamples& samples,
                            lossy::quant::Quantizer& quantizer, QuantizeReport& report) {
  Progress progress("verifying", 1);
  Verification& found = report.verification;
  const Validity validity = validity_of(original, result);
  if (!validity.new_violations.empty()) {
    fail_unwritten(ErrorKind::kCheckFailed, validity.new_violations, "verification failed",
                   "please report this as a fault of nnferry", Code::kNothingWritten);
  }
  found.checked.add(validity.finding);
  if (profile_ != nullptr) check_legality(result);

  const std::vector<size_t>& held_out = quantizer.split().held_out;
  report.fidelity = quantizer.judge().compare(result, held_out, lossy::Evidence::kAll);
  require_within_tolerance(report.fidelity, original);
  for (const lossy::Fidelity& output : report.fidelity)
    found.checked.add(Code::kErrorMeasured, measured_text(output, ""));
  found.checked.add(Code::kOutputsAgree,
                    fmt::format("the result is within the tolerance on {} that calibration did not see",
                                counted(std::ssize(held_out), "sample")));
  add_gaps(quantizer, samples, found);
  if (runtime_) check_in_runtime(result, samples, quantizer, found);
}

void QuantizedChecks::check_legality(const Model& result) const {
  const std::string name = printable(profile_->name);
  std::vector<Problem> problems = target::illegal_nodes(*profile_, result);
  if (problems.empty()) return;
  fail_unwritten(
      ErrorKind::kUnsupported, std::move(problems), "the quantized model is not legal for " + name,
      advise("write a float model with convert and {}, and quantize that with the runtime's own tool",
             Option::kTarget, profile_->name),
      Code::kNotLegal);
}

void QuantizedChecks::check_in_runtime(const Model& result, const GivenSamples& samples,
                                       lossy::quant::Quantizer& quantizer, Verification& found) {
  const std::span<const size_t> all = quantizer.split().held_out;
  const std::span<const size_t> held_out = all.first(std::min(all.size(), kMostRuntimeSamples));
  std::vector<Feeds> inputs;
  for (const size_t sample : held_out) inputs.push_back(samples.load(sample));
  const std::string where = " in " + runtime_->title();
  const auto run = [&](const Model& model, std::span<const Feeds> feeds) {
    RuntimeRun done = runtime_->run(model, feeds);
    if (!done.ran())
      fail_unwritten(ErrorKind::kCheckFailed, {{.what = done.message, .code = Code::kRuntimeFails}},
                     "the result does not run" + where, {}, Code::kNothingWritten);
    return std::move(done.outputs);
  };
  const std::vector<std::string> names = quantizer.measured().names();
  const bool measures_outputs = names == output_names(*result.graph);
  if (!measures_outputs) run(result, std::span(inputs).first(1));
  const auto outputs =
      measures_outputs ? run(result, inputs) : run(lossy::with_outputs(result, names), inputs);

  size_t next = 0;
  // Runtimes have few types, and drop or add axes of size 1.
  const auto recorded = [&](const Feeds& /*inputs*/, const lossy::Judge::Outputs& expected) {
    lossy::Judge::Outputs actual;
    for (const Tensor& tensor : outputs[next++]) {
      const Datum& like = expected.at(actual.size());
      const bool fits = like.kind() == Kind::kTensor && like.tensor().size() == tensor.size();
      actual.emplace_back(fits ? tensor.cast(like.dtype()).reshaped(like.tensor().shape()) : tensor);
    }
    actual.resize(expected.size());
    return actual;
  };
  const std::vector<lossy::Fidelity> fidelity =
      quantizer.judge().compare(recorded, held_out, lossy::Evidence::kAll);
  require_within_tolerance(fidelity, result, where);
  for (const lossy::Fidelity& output : fidelity) found.checked.add(Code::kRuns, measured_text(output, where));
}

}  // namespace nnferry
