#include "api/transforms/runtime_check.h"

#include <algorithm>
#include <utility>

#include "analysis/inference.h"
#include "api/transforms/legalize.h"
#include "base/text.h"
#include "ir/clone.h"
#include "target/model_check.h"
#include "target/profile_file.h"
#include "verify/runtimes/avoid_entry.h"
#include "verify/runtimes/narrowing.h"
#include "verify/runtimes/runtime_reference.h"

namespace nnferry {
namespace {

// Each round saves the model, runs it and narrows its failure down.
constexpr int kMostRuntimeRounds = 16;

// Whether "4.10.0" is a release of "4" or "4.10".
bool is_release_of(const std::string& version, const std::string& series) {
  return version == series || version.starts_with(series + ".");
}

// "node 'gate' (Mul-14), after HardSigmoid and Relu"
std::string piece_text(const NodeList& nodes) {
  constexpr size_t kMostNamed = 6;
  std::string text = nodes.back()->label();
  if (nodes.size() == 1) return text;
  if (nodes.size() > kMostNamed)
    return fmt::format("{}, with {} before it", text, counted(std::ssize(nodes) - 1, "node"));
  std::vector<std::string> others;
  for (size_t position = 0; position + 1 < nodes.size(); ++position)
    others.push_back(nodes[position]->label());
  return text + " after " + join(others);
}

std::string how_to_remember(const target::Avoided& entry) {
  return "a profile remembers that with this entry in 'avoid': " + printable(target::avoid_entry_text(entry));
}

class RuntimeCheck final : public Transform {
 public:
  explicit RuntimeCheck(std::shared_ptr<Legalizer> legalizer) : legalizer_(std::move(legalizer)) {}

  void apply(Job& job) override {
    const target::Profile& profile = legalizer_->profile();
    require(!profile.runtime.empty(),
            "the profile {} names no runtime to run; add the key 'runtime', or leave out {}",
            quote(profile.name), Option::kPython);
    runtime_.emplace(profile.runtime, job.options.python);
    compare_versions(job, profile);
  }

  Verification check_saved(Job& job, Model& saved) override {
    update_facts(saved);
    entries_.clear();
    RuntimeVerdict verdict = judge(job, saved);
    if (!verdict.failure) return std::move(verdict.findings);
    is_hopeless_ = verdict.is_rounding;
    const Problem failure =
        verdict.is_rounding ? lost_to_rounding(*verdict.failure) : locate(job, saved, verdict);
    if (!first_failure_) first_failure_ = failure;
    last_failure_ = failure;
    return {.divergence = failure};
  }

  bool amend(Job& job, const Verification& failed) override {
    if (!is_mine(*failed.divergence) || is_hopeless_ || ++rounds_ >= kMostRuntimeRounds) return false;
    if (std::ranges::any_of(entries_, [&](const target::Avoided& entry) { return avoid(job, entry); }))
      return true;
    if (!legalizer_->try_other_plan(job)) return false;
    workarounds_.add({.what = last_failure_.what + "; so the whole model was converted in another way",
                      .remedy = last_failure_.remedy,
                      .code = Code::kWorkedAround});
    return true;
  }

  std::optional<Problem> blame(Job& job, const Problem& failure) override {
    if (!is_mine(failure)) return std::nullopt;
    if (is_hopeless_) {
      return Problem{{},
                     "no other form of the model can help",
                     advise(fmt::format("verify on real samples with {}, or end the model earlier with {{}}",
                                        Option::kInputs),
                            Option::kOutputs),
                     Code::kRuntimeFails};
    }
    const std::string first =
        first_failure_->what == failure.what ? "" : fmt::format(" (at first, {})", first_failure_->what);
    return Problem{
        {},
        fmt::format("nnferry found no form of the model that works in {}{}", runtime_->title(), first),
        way_out(job),
        Code::kRuntimeFails};
  }

  void describe(Job& job, RewriteReport& /*report*/) override { job.report.notes.add(workarounds_); }

 private:
  static bool is_mine(const Problem& failure) { return failure.code == Code::kRuntimeFails; }

  Remedy way_out(Job& job) const {
    update_facts(job.model());
    if (!target::inputs_with_free_sizes(*job.model().graph).empty())
      return advise("runtimes take more with fixed sizes, so give yours with {}", Option::kShape);
    Remedy remedy = first_unmet_ ? legalizer_->way_around(job, *first_unmet_) : Remedy();
    if (!remedy.text.empty()) {
      remedy.text = "as far as the profile tells, " + remedy.text;
      return remedy;
    }
    return advise("end the model before those nodes with {}, or use another version of the runtime",
                  Option::kOutputs);
  }

  // A pass in another version than the user asked for would say nothing about theirs.
  void compare_versions(Job& job, const target::Profile& profile) const {
    const std::string& asked = job.options.target;
    const std::string prefix = profile.runtime + "-";
    const std::string series = asked.starts_with(prefix) ? asked.substr(prefix.size()) : "";
    const bool names_version =
        !series.empty() && series.find_first_not_of("0123456789.") == std::string::npos;
    if (names_version && !is_release_of(runtime_->version(), series)) {
      throw Error(ErrorKind::kBadInput,
                  fmt::format("the target is {}, but {} has {}", quote(asked), quote(job.options.python),
                              runtime_->title()),
                  advise("name a Python that has the target's version, or use {}", Option::kTarget,
                         prefix + runtime_->version()));
    }
    if (profile.version.empty() || is_release_of(runtime_->version(), profile.version)) return;
    job.report.notes.add(Code::kNote,
                         fmt::format("the profile describes version {}, and the result was run in {}",
                                     printable(profile.version), runtime_->title()));
  }

  RuntimeVerdict judge(const Job& job, const Model& saved) {
    // A piece of a model has other inputs than its original, with which it is compared separately.
    if (job.checking.relation == Relation::kPiece)
      return RuntimeReference(clone(saved), job.samples_of_result())
          .judge(*runtime_, saved, {}, job.options.tolerance);
    // Dequantizing gives the job another original, with other nodes.
    const Model& source = job.original ? *job.original : saved;
    if (!reference_ || source.graph->node_count() != nodes_of_reference_) {
      Model original = clone(source);
      update_facts(original);
      reference_.emplace(std::move(original), job.checking.samples);
      nodes_of_reference_ = source.graph->node_count();
    }
    return reference_->judge(*runtime_, saved, job.checking.interface, job.options.tolerance);
  }

  Problem lost_to_rounding(const RuntimeFailure& failure) const {
    return {.what = fmt::format("{} gives other values, as rounding to {} alone does: {}", runtime_->title(),
                                name_of(runtime_->precision()), failure.detail),
            .code = Code::kRuntimeFails};
  }

  // Also sets `entries_`, if the failure narrows down to a piece.
  Problem locate(const Job& job, const Model& saved, const RuntimeVerdict& verdict) {
    const RuntimeFailure& whole = *verdict.failure;
    std::optional<FailingPiece> piece;
    try {
      PieceRunner runner(*runtime_, saved, verdict.failing_sample, job.options.tolerance);
      piece = narrow_down(runner, whole.ending);
    } catch (const Error&) {      // NOLINT(bugprone-empty-catch): the failure is reported without a piece
    } catch (const TooCostly&) {  // NOLINT(bugprone-empty-catch): likewise
    }
    if (!piece && whole.ending == RuntimeRun::Ending::kRan) {
      return {.what = fmt::format("in {}, the result differs from the original: {}", runtime_->title(),
                                  whole.detail),
              .code = Code::kRuntimeFails};
    }
    if (!piece) {
      return {.what = fmt::format("{} {} the result: {}", runtime_->title(), whole.verb(), whole.detail),
              .code = Code::kRuntimeFails};
    }
    const RuntimeFailure& failure = piece->failure;
    const std::string reason = fmt::format("{} {} it", runtime_->title(), failure.verb());
    entries_ = entries_to_try(avoid_entry_for(piece->nodes, reason), legalizer_->profile().avoid);
    const Place place = piece->nodes.back()->place();
    return {{"", place.node, place.op},
            fmt::format("{} {} {} ({})", runtime_->title(), failure.verb(), piece_text(piece->nodes),
                        failure.detail),
            how_to_remember(entries_.back()),
            Code::kRuntimeFails};
  }

  bool avoid(Job& job, const target::Avoided& entry) {
    target::Profile stricter = legalizer_->profile();
    stricter.avoid.push_back(entry);
    if (!legalizer_->ban(job, stricter)) {
      if (!first_unmet_ && entry == entries_.back()) first_unmet_ = std::move(stricter);
      return false;
    }
    Problem note = last_failure_;
    note.what += ", so it has another form now";
    note.remedy = how_to_remember(entry);
    note.code = Code::kWorkedAround;
    workarounds_.add(std::move(note));
    return true;
  }

  std::shared_ptr<Legalizer> legalizer_;
  std::optional<RealRuntime> runtime_;
  std::optional<RuntimeReference> reference_;
  int64_t nodes_of_reference_ = 0;
  Findings workarounds_;
  int rounds_ = 0;

  std::optional<Problem> first_failure_;
  Problem last_failure_;
  std::vector<target::Avoided> entries_;        // for the last failure
  std::optional<target::Profile> first_unmet_;  // with the first entry for which no other form was found
  bool is_hopeless_ = false;
};

}  // namespace

std::unique_ptr<Transform> verify_in_runtime(std::shared_ptr<Legalizer> legalizer) {
  return std::make_unique<RuntimeCheck>(std::move(legalizer));
}

}  // namespace nnferry
