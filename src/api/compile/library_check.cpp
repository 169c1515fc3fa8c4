#include "api/compile/library_check.h"

#include <algorithm>
#include <utility>

#include "api/commands/timing.h"
#include "api/compile/body_coverage.h"
#include "base/progress.h"
#include "base/text.h"
#include "compiler/loaded_library.h"
#include "verify/external_reference.h"
#include "verify/verification.h"

namespace nnferry {
namespace {

// More than one, so that the work is shared out as it will be for most users.
constexpr int kVerifyingThreads = 2;
constexpr double kLibraryTimingMs = 30;

bool has_sizes_of(const Feeds& feeds, const compiler::CompiledModel& model, const runtime::Variant& variant) {
  for (size_t index = 0; index < model.inputs.size(); ++index) {
    if (find_named(feeds, model.inputs[index].name)->tensor().shape() != variant.inputs[index].shape)
      return false;
  }
  return true;
}

// A variant that no sample fits gets generated ones.
std::vector<GivenSamples> samples_by_variant(const GivenSamples& all, const compiler::CompiledModel& model) {
  const std::vector<runtime::Variant>& variants = model.linked.executable.variants;
  std::vector<std::vector<size_t>> indices(variants.size());
  for (size_t index = 0; index < all.count; ++index) {
    const Feeds feeds = all.load(index);
    const auto variant =
        std::ranges::find_if(variants, [&](const auto& next) { return has_sizes_of(feeds, model, next); });
    if (variant == variants.end())
      throw on_sample(Error(ErrorKind::kBadInput, "the sample has none of the sizes that are compiled",
                            advise("add its own to {}", Option::kSizes)),
                      all.name ? all.name(index) : "");
    indices[variant - variants.begin()].push_back(index);
  }
  std::vector<GivenSamples> samples;
  for (const std::vector<size_t>& own : indices) {
    samples.push_back({own.size(), [all, own](size_t index) { return all.load(own[index]); },
                       [all, own](size_t index) { return all.name ? all.name(own[index]) : ""; },
                       own.empty() ? "" : all.assumption});
  }
  return samples;
}

double fastest_run(const compiler::LoadedLibrary& library, const runtime::Variant& variant,
                   const Feeds& feeds) {
  double best = INFINITY;
  const Stopwatch all;
  for (int runs = 0; runs < 2 || all.milliseconds() < kLibraryTimingMs; ++runs) {
    const Stopwatch one;
    library.run(variant, feeds);
    best = std::min(best, one.milliseconds());
  }
  return best;
}

[[noreturn]] void fail_on_library(const Problem& difference, bool is_lossy) {
  const Remedy remedy = is_lossy ? advise("a larger {} accepts more", Option::kTolerance)
                                 : "please report this as a fault of nnferry";
  throw Error(
      ErrorKind::kCheckFailed,
      {difference, {{}, "verification failed, so nothing was written", remedy, Code::kNothingWritten}});
}

}  // namespace

void LibraryCheck::run(const std::string& path, const compiler::CompiledModel& model,
                       CompileReport& report) const {
  const bool is_requested_cpu = model.cpu.name == report.cpu;
  const bool in_bfloat16 = report.precision == EnginePrecision::kBfloat16;
  std::optional<OutputRule> rule;
  if (tolerance || in_bfloat16) rule = OutputRule::within(tolerance.value_or(kErrorOfBfloat16));
  const compiler::LoadedLibrary library(path, model, kVerifyingThreads);
  const std::vector<GivenSamples> own_samples = samples_by_variant(samples, model);
  Progress progress("verifying", std::ssize(originals));
  for (size_t index = 0; index < originals.size(); ++index) {
    const runtime::Variant& variant = model.linked.executable.variants[index];
    BodyCoverage coverage(*simplified[index].model);
    std::optional<Feeds> last_sample;
    std::optional<Problem>
        failure;  // a sample that both reject is only skipped, but the original took this one
    const auto outputs = [&](const Feeds& feeds) {
      try {
        std::vector<Datum> results = library.run(variant, feeds);
        last_sample = feeds;
        coverage.add(feeds);
        return results;
      } catch (const Error& error) {
        failure = error.problems().front();
        return std::vector<Datum>(variant.outputs.size());
      }
    };
    const std::string name = is_requested_cpu ? "the library" : "the same library for this machine";
    Verification found = verify_against(*originals[index].model, {name, outputs}, own_samples[index], rule);
    if (failure || found.divergence)
      fail_on_library(failure ? *failure : *found.divergence, !failure && rule);
    if (in_bfloat16) add_measured_errors(found, "in bfloat16", tolerance.value_or(kErrorOfBfloat16));
    if (!found.checked.has(Code::kOutputsAgree) && found.gaps.empty())
      found.gaps.add(Code::kNotRun, "the library: no output was compared");
    for (const Problem& gap : coverage.gaps(model.failing_branches[index])) found.gaps.add(gap);
    const Findings gaps = std::exchange(found.gaps, {});
    for (const Problem& gap : gaps.all())
      found.gaps.add(gap.after(sizes_prefix(model.size_names, variant.sizes)));
    report.verification.add(std::move(found));
    if (last_sample && is_requested_cpu)
      report.variants[index].milliseconds =
          fastest_run(compiler::LoadedLibrary(path, model, 1), variant, *last_sample);
    progress.advance();
  }
}

}  // namespace nnferry
