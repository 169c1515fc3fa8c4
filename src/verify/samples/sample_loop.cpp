#include "verify/samples/sample_loop.h"

#include <new>
#include <utility>

#include "base/budget.h"
#include "base/text.h"
#include "verify/work_limits.h"

namespace nnferry {

GivenSamples GivenSamples::of(Feeds feeds) {
  return {1, [feeds = std::move(feeds)](size_t /*index*/) { return feeds; }};
}

Error on_sample(const Error& error, const std::string& name) {
  if (name.empty()) return error;
  std::vector<Problem> problems = error.problems();
  for (Problem& problem : problems) problem.what += fmt::format(" (on {})", name);
  return {error.kind(), std::move(problems)};
}

SampleLoop::SampleLoop(const Model& model, const Model* other, GivenSamples given, Extremes extremes)
    : model_(model), other_(other), given_(std::move(given)), extremes_(extremes) {}

void SampleLoop::run(const SampleJudge& judge, Verification& report) {
  try {
    is_generated() ? run_generated(judge, report) : run_given(judge, report);
  } catch (const TooCostly& costly) {
    report.gaps.add(costly.problem());
  } catch (const std::bad_alloc&) {
    report.gaps.add(Code::kTooCostly, "the models are too large for memory");
  }
}

void SampleLoop::run_given(const SampleJudge& judge, Verification& report) {
  if (!given_.assumption.empty()) report.notes.add(Code::kNote, std::string(given_.assumption));
  for (size_t index = 0; index < given_.count && !report.divergence; ++index) {
    const WorkBudget budget = verification_budget(model_);
    const std::string name = given_.name ? given_.name(index) : "";
    const Feeds feeds = given_.load(index);
    try {
      run_one(feeds, {}, name, judge, report);
    } catch (const Error& error) {
      throw on_sample(error, name);
    }
  }
}

void SampleLoop::run_generated(const SampleJudge& judge, Verification& report) {
  const WorkBudget budget = verification_budget(model_);
  try {
    sampler_.emplace(model_, other_);
  } catch (const Error& error) {
    Problem obstacle = error.problems().front();
    obstacle.code = Code::kNoSample;
    return report.gaps.add(std::move(obstacle));
  }
  const auto compare = [&](const Feeds& feeds, SampleKind kind) {
    return run_one(feeds, kind, "", judge, report);
  };
  const auto wants_more = [&](bool for_other_sizes) {
    return !model_.graph->required_inputs().empty() && judge.wants_more(for_other_sizes);
  };
  const SearchResult found = search_samples(*sampler_, {compare, wants_more, judge.wants_extra}, extremes_);
  if (found.gap) report.gaps.add(*found.gap);
  if (found.note) report.notes.add(*found.note);
}

SampleOutcome SampleLoop::run_one(const Feeds& feeds, SampleKind kind, const std::string& name,
                                  const SampleJudge& judge, Verification& report) {
  const SampleOutcome outcome = judge.compare(feeds, kind);
  if (outcome.counts && ++count_ == 1) first_sample_ = describe(feeds);
  if (report.divergence) {
    if (!feeds.empty())
      report.divergence->what += fmt::format(" (on {})", name.empty() ? describe(feeds) : name);
    report.failing_sample = feeds;
  }
  return outcome;
}

std::string SampleLoop::summary() const {
  return counted(count_, is_generated() ? "generated sample" : "given sample") +
         (first_sample_.empty() ? "" : ", such as " + first_sample_);
}

Datum SampleLoop::stand_in(const Value& value) const {
  return sampler_ ? sampler_->stand_in(value) : Datum();
}

}  // namespace nnferry
