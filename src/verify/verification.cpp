#include "verify/verification.h"

#include <algorithm>
#include <cmath>
#include <new>
#include <set>

#include "base/text.h"
#include "interp/feeds.h"
#include "ir/traversal.h"
#include "verify/allowance.h"
#include "verify/bodies.h"
#include "verify/lockstep.h"
#include "verify/pairing.h"
#include "verify/sample_search.h"
#include "verify/samples.h"

namespace nnferry {
namespace {

constexpr size_t kMaxListed = 5;

struct NanCount {
  bool some = false;
  bool all = false;
};

NanCount count_nan(const Datum& datum) {
  if (datum.kind() != Kind::kTensor || !is_float(datum.dtype())) return {};
  const int64_t count =
      std::ranges::count_if(datum.tensor().as<float>(), [](float x) { return std::isnan(x); });
  return {count > 0, count > 0 && count == datum.tensor().size()};
}

void add_once(std::vector<std::string>& lines, std::string line) {
  if (std::ranges::count(lines, line) == 0) lines.push_back(std::move(line));
}

void append_some(std::vector<std::string>& lines, const std::vector<std::string>& more) {
  lines.insert(lines.end(), more.begin(), more.begin() + std::min(more.size(), kMaxListed));
  if (more.size() > kMaxListed)
    lines.push_back(fmt::format("{} more of that kind", more.size() - kMaxListed));
}

// Why the inputs of a piece do not accept the values of the whole model.
std::optional<Problem> misfit_of(const Model& piece, const Feeds& values) {
  if (std::ranges::any_of(values, [](const NamedDatum& value) { return value.datum.omitted(); }))
    return std::nullopt;
  try {
    check_feeds(piece, values);
    return std::nullopt;
  } catch (const Error& error) {
    return error.problems().front();
  }
}

class Verifier {
 public:
  Verifier(const Model& first, const Model& second, Kinship kinship)
      : model_(first),
        kinship_(kinship),
        piece_(kinship == Kinship::kPiece ? &second : nullptr),
        pairing_(first, second, kinship == Kinship::kPiece),
        first_(first),
        second_(second),
        has_numbers_(pairing_.first_outputs.size()) {
    report_.notes = pairing_.notes;
    for (const Value* output : pairing_.first_outputs)
      report_.outputs.push_back({output->name(), output->fact.text()});
  }

  Verification run(const std::optional<Feeds>& inputs) {
    try {
      const WorkBudget budget = verification_budget(model_);
      if (inputs) {
        compare_on(*inputs);
      } else {
        compare_on_generated();
      }
    } catch (const TooCostly& costly) {
      gaps_.emplace_back(costly.what());
    } catch (const std::bad_alloc&) {
      gaps_.emplace_back("the models are too large for memory");
    }
    conclude(inputs ? "given" : "generated");
    return std::move(report_);
  }

 private:
  Lockstep walk(const Feeds& feeds, Resync resync) {
    const auto stand_in = [&](const Value& value) { return sampler_ ? sampler_->stand_in(value) : Datum(); };
    return run_in_lockstep(
        {first_, pairing_.first, pairing_.first_inputs(feeds), pairing_.first_outputs},
        {second_, pairing_.second, pairing_.second_inputs(feeds), pairing_.second_outputs, pairing_.borrowed},
        {resync, kinship_ != Kinship::kUnrelated, stand_in});
  }

  // The outputs decide, with two exceptions: a difference that only rounding causes does not count, and one
  // that the outputs hide does. Two values mean the same if one can take the other's place without harm.
  void judge_unrelated(const Feeds& feeds, Lockstep& free) {
    if (free.divergences.empty()) return;
    const Lockstep joined = walk(feeds, Resync::kWhereClose);
    if (free.cause) {
      report_.divergence = joined.cause;
      if (joined.cause) return;
      add_once(
          report_.notes,
          "the outputs differ only by rounding that later layers amplify: each layer agrees on equal inputs");
      for (OutputResult& output : free.outputs) {
        if (output.comparison) output.comparison->mismatch.clear();
      }
    }
    if (joined.divergences.empty()) return;
    std::set<std::string> differing;
    for (const Divergence& divergence : joined.divergences) differing.insert(divergence.value);
    const Lockstep forced = walk(feeds, Resync::kWhereUsedAlike);
    const auto is_known = [&](const Divergence& divergence) { return differing.contains(divergence.value); };
    const bool is_real = std::ranges::all_of(forced.divergences, is_known) &&
                         std::ranges::any_of(joined.divergences, &Divergence::used_alike);
    if (is_real) {
      report_.divergence = std::ranges::find_if(joined.divergences, &Divergence::used_alike)->problem;
      report_.divergence->what += ", although these inputs do not carry that to the outputs";
    } else {
      add_once(report_.notes, fmt::format("{} names different values in the two models",
                                          quote(joined.divergences.front().value)));
    }
  }

  // Whether the first model's outputs were free of NaN. Fails where that model does.
  bool compare_on(const Feeds& feeds, bool has_tamer_fallback = false) {
    Lockstep result = walk(feeds, kinship_ != Kinship::kUnrelated ? Resync::kWhereClose : Resync::kNever);
    // Past an overflow, equal formulas give different results.
    if (has_tamer_fallback && !result.divergences.empty() && result.divergences.front().overflows)
      return false;
    if (kinship_ == Kinship::kUnrelated) {
      judge_unrelated(feeds, result);
    } else if (!result.divergences.empty()) {
      report_.divergence = result.divergences.front().problem;
    }
    if (piece_ != nullptr && !report_.divergence) report_.divergence = misfit_of(*piece_, result.borrowed);
    if (report_.divergence && !feeds.empty())
      report_.divergence->what += fmt::format(" (on {})", describe(feeds));

    ++samples_;
    if (samples_ == 1) first_sample_ = describe(feeds);
    compared_values_ = std::max(compared_values_, result.compared_values);
    forced_bodies_.insert(result.forced_bodies.begin(), result.forced_bodies.end());
    for (std::string& gap : result.gaps) {
      if (known_gaps_.insert(gap).second) gaps_.push_back(std::move(gap));
    }
    bool is_clean = true;
    for (size_t pair = 0; pair < result.outputs.size(); ++pair) {
      const auto& [expected, comparison] = result.outputs[pair];
      const NanCount nan = count_nan(expected);
      is_clean = is_clean && !nan.some;
      if (!nan.all) has_numbers_[pair] = true;
      OutputError& output = report_.outputs[pair];
      if (comparison &&
          (!output.worst || !comparison->agrees() || comparison->largest_error > output.worst->largest_error))
        output = {output.name, expected.type_text(), comparison};
    }
    if (report_.divergence) forget_earlier_agreement(result);
    return is_clean;
  }

  // An output that the failing sample did not reach cannot be said to agree.
  void forget_earlier_agreement(const Lockstep& failing) {
    for (size_t pair = 0; pair < report_.outputs.size(); ++pair) {
      if (pair >= failing.outputs.size() || !failing.outputs[pair].comparison)
        report_.outputs[pair].worst.reset();
    }
  }

  void compare_on_generated() {
    try {
      sampler_.emplace(model_);
    } catch (const Error& error) {
      return gaps_.push_back(error.problems().front().text());
    }
    first_.rejects_unsupported_operands = true;
    const auto compare = [&](const Feeds& feeds, SampleKind kind) {
      const int samples_before = samples_;
      const bool is_clean = compare_on(feeds, kind.has_tamer_fallback);
      return SampleOutcome{samples_ > samples_before, is_clean, report_.divergence.has_value()};
    };
    const auto wants_more = [&](bool for_other_sizes) {
      if (pairing_.fed_first.empty()) return false;
      return for_other_sizes || first_.work() < (unvisited().empty() ? kAmpleWork : 10 * kAmpleWork);
    };
    const SearchResult found = search_samples(*sampler_, {compare, wants_more});
    if (found.gap) gaps_.push_back(found.gap->text());
    if (found.note) report_.notes.push_back(found.note->text());
  }

  std::vector<std::string> unvisited() const {
    return unvisited_bodies(first_, pairing_.first, forced_bodies_);
  }

  void conclude(std::string_view origin) {
    if (pairing_.misfit) report_.divergence = pairing_.misfit;
    if (report_.divergence) {
      report_.verdict = Verdict::kFailed;
      return;
    }
    std::vector<std::string> open_outputs;
    for (size_t pair = 0; samples_ > 0 && pair < has_numbers_.size(); ++pair) {
      const OutputError& output = report_.outputs[pair];
      if (!output.worst) open_outputs.push_back(fmt::format("the numbers of output {}", quote(output.name)));
      if (!has_numbers_[pair])
        open_outputs.push_back(
            fmt::format("output {} is all NaN on the {} inputs", quote(output.name), origin));
    }
    for_each_node(model_, [&](const Node& node) {
      if (is_random(node))
        gaps_.push_back(node.label() + " is random, so the outputs differ from run to run");
    });
    append_some(report_.not_checked, gaps_);
    append_some(report_.not_checked, open_outputs);
    report_.verdict = report_.not_checked.empty() ? Verdict::kPassed : Verdict::kNotVerified;
    if (samples_ == 0) return;

    if (compared_values_ > 0) {
      report_.checked.push_back(fmt::format("both models agree in {} on {}{}",
                                            counted(compared_values_, "value"),
                                            counted(samples_, fmt::format("{} sample", origin)),
                                            first_sample_.empty() ? "" : ", such as " + first_sample_));
    }
    append_some(report_.not_checked, unvisited());
  }

  const Model& model_;
  Kinship kinship_;
  const Model* piece_;
  Pairing pairing_;
  Runner first_;
  Runner second_;

  std::optional<Sampler> sampler_;

  int samples_ = 0;
  int64_t compared_values_ = 0;
  std::string first_sample_;
  std::vector<std::string> gaps_;
  std::set<std::string> known_gaps_;  // those that samples have met
  std::vector<bool> has_numbers_;     // for each output
  std::set<const Graph*> forced_bodies_;
  Verification report_;
};

}  // namespace

std::string_view name_of(Verdict verdict) {
  return verdict == Verdict::kPassed ? "passed" : verdict == Verdict::kFailed ? "failed" : "not verified";
}

Verification verify(const Model& first, const Model& second, Kinship kinship,
                    const std::optional<Feeds>& inputs) {
  return Verifier(first, second, kinship).run(inputs);
}

}  // namespace nnferry
