#include "verify/verification.h"

#include <algorithm>

#include <set>

#include "base/options.h"
#include "base/text.h"
#include "interp/feeds.h"
#include "ir/traversal.h"
#include "verify/allowance.h"
#include "verify/bodies.h"
#include "verify/lockstep.h"
#include "verify/output_evidence.h"
#include "verify/pairing.h"
#include "verify/unknown_nodes.h"
#include "verify/value_ranges.h"

namespace nnferry {
namespace {

// On real inputs, an error this many times as large is too much even where rounding causes it.
constexpr double kRuinousFactor = 3;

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

std::vector<OutputRule> rules_for(const Pairing& pairing, const VerifyOptions& options) {
  std::vector<OutputRule> rules(pairing.first_outputs.size(), options.rule.value_or(OutputRule()));
  if (options.kinship != Kinship::kUnrelated) return rules;
  const std::vector<DType> ours = coarsest_types(pairing.first, pairing.first_outputs);
  const std::vector<DType> theirs = coarsest_types(pairing.second, pairing.second_outputs);
  for (size_t pair = 0; pair < rules.size(); ++pair) {
    if (ours[pair] == theirs[pair]) continue;
    OutputRule& rule = rules[pair];
    const bool has_bfloat16 = ours[pair] == DType::kBfloat16 || theirs[pair] == DType::kBfloat16;
    rule.precision = has_bfloat16 ? DType::kBfloat16 : DType::kFloat16;
    if (options.rule) continue;
    const double error = has_bfloat16 ? kErrorOfBfloat16 : kErrorOfFloat16;
    rule.tolerance = Tolerance::of_scale_alone(error);
    if (options.samples.count > 0 && is_float(pairing.first_outputs[pair]->fact.dtype))
      rule.limit = Tolerance::of_scale_alone(kRuinousFactor * error);
  }
  return rules;
}

// What rules out comparing inner values as closely as usual.
std::optional<Tolerance> loosest(const std::vector<OutputRule>& rules) {
  std::optional<Tolerance> found;
  for (const OutputRule& rule : rules) {
    if (rule.tolerance && (!found || rule.tolerance->of_scale > found->of_scale)) found = rule.tolerance;
  }
  return found;
}

bool has_bodies(const Runner& runner, const Graph& graph) {
  return std::ranges::any_of(sorted_nodes(graph),
                             [&](const Node* node) { return !runner.bodies_of(*node).empty(); });
}

// Both models on one sample.
struct Trial {
  const Feeds& feeds;
  std::optional<Lockstep> lockstep;
  std::vector<Datum> expected;
  std::vector<Datum> actual;
  std::optional<Problem> failure;  // of the second model
  std::vector<JudgedOutput> judged;
};

class Verifier {
 public:
  Verifier(const Model& first, const Model& second, const VerifyOptions& options)
      : first_model_(first),
        second_model_(second),
        kinship_(options.kinship),
        subject_(options.subject),
        pairing_(first, second, kinship_ == Kinship::kPiece),
        first_(first),
        second_(second),
        first_alone_(first_, pairing_.first),
        second_alone_(second_, pairing_.second),
        rules_(rules_for(pairing_, options)),
        loose_(is_exact() ? std::nullopt : loosest(rules_)),
        evidence_(pairing_.first_outputs, first_alone_.fixed()),
        given_count_(options.samples.count),
        samples_(first, kinship_ != Kinship::kPiece ? &second : nullptr, options.samples,
                 kinship_ == Kinship::kLossy ? Extremes::kLeaveOut : Extremes::kInclude) {}

  Verification run() {
    report_.notes.add_notes(pairing_.notes);
    first_.rejects_unsupported_operands = samples_.is_generated();
    samples_.run({[&](const Feeds& feeds, SampleKind kind) { return compare_on(feeds, kind); },
                  [&](bool for_other_sizes) { return for_other_sizes || wants_more(); }},
                 report_);
    conclude();
    return std::move(report_);
  }

 private:
  bool is_exact() const { return kinship_ == Kinship::kRewritten || kinship_ == Kinship::kPiece; }

  bool wants_more() const {
    if (kinship_ == Kinship::kUnrelated) return first_.work() < kAmpleWorkOfADiff;
    const bool lacks_evidence = evidence_.is_thin() || !untaken_bodies().unchecked.empty();
    return first_.work() < (lacks_evidence ? 10 * kAmpleWork : kAmpleWork);
  }

  Lockstep walk(const Feeds& feeds, Resync resync) {
    const auto stand_in = [&](const Value& value) { return samples_.stand_in(value); };
    return run_in_lockstep(
        {first_, pairing_.first, pairing_.first_inputs(feeds), pairing_.first_outputs},
        {second_, pairing_.second, pairing_.second_inputs(feeds), pairing_.second_outputs, pairing_.borrowed},
        {resync, is_exact(), loose_, stand_in});
  }

  // A walk in lockstep that passed nothing from one model to the other is a run of each on its own.
  void run_both(Trial& trial) {
    const bool needs_walk = !loose_ || has_bodies(first_, pairing_.first) || !first_.obstacles().empty();
    if (needs_walk) trial.lockstep = walk(trial.feeds, Resync::kWhereClose);
    const Lockstep* lockstep = trial.lockstep ? &*trial.lockstep : nullptr;
    trial.expected = lockstep != nullptr && !lockstep->has_made_up_values
                         ? lockstep->expected
                         : first_alone_.values(pairing_.first_inputs(trial.feeds), pairing_.first_outputs);
    trial.actual.resize(trial.expected.size());
    if (lockstep != nullptr && lockstep->failure) {
      trial.failure = lockstep->failure;
    } else if (lockstep != nullptr && !lockstep->has_made_up_values && !lockstep->has_joined) {
      trial.actual = lockstep->actual;
    } else {
      try {
        trial.actual = second_alone_.values(second_inputs(trial), pairing_.second_outputs);
      } catch (const Error& error) {
        trial.failure = failure_of_second(error);
      }
    }
  }

  Bindings second_inputs(const Trial& trial) const {
    const bool borrows = kinship_ == Kinship::kPiece && trial.lockstep;
    Bindings inputs = pairing_.second_inputs(trial.feeds);
    for (size_t loan = 0; borrows && loan < pairing_.borrowed.size(); ++loan) {
      const Value* input = pairing_.borrowed[loan].input;
      inputs[input] = *find_named(trial.lockstep->borrowed, input->name());
    }
    return inputs;
  }

  std::vector<JudgedOutput> judge(const Feeds& feeds, const Values& values,
                                  const std::vector<Datum>& expected, const std::vector<Datum>& actual,
                                  const std::vector<OutputRule>& rules) {
    const auto probe = [&](Probe which) {
      return first_alone_.probe(pairing_.first_inputs(feeds), values, which);
    };
    return judge_outputs(expected, actual, rules, {probe});
  }

  // Extreme inputs may lie outside the range of float16. And past an overflow in the original, equal formulas
  // give different results.
  bool is_out_of_range(const Trial& trial, SampleKind kind) {
    const auto first_ever = [&](bool (*test)(const Evaluation&)) {
      return first_alone_.ever(pairing_.first_inputs(trial.feeds), test);
    };
    const bool has_float16 = std::ranges::count(rules_, DType::kFloat16, &OutputRule::precision) > 0;
    if (has_float16 && kind.is_extreme && first_difference(pairing_.first_outputs, trial.judged) &&
        (first_ever(leaves_float16) || second_alone_.ever(second_inputs(trial), leaves_float16))) {
      report_.notes.add(
          Code::kNote,
          "very large or small inputs leave the range of float16, and the models differ on those",
          advise("compare them on real ones with {}", Option::kInputs));
      return true;
    }
    if (!kind.has_tamer_fallback) return false;
    std::vector<Comparison> differences;
    for (const JudgedOutput& output : trial.judged) {
      if (output.comparison && !output.comparison->agrees()) differences.push_back(*output.comparison);
    }
    if (differences.empty() && trial.lockstep && !trial.lockstep->divergences.empty())
      differences.push_back(trial.lockstep->divergences.front().comparison);
    const auto is_past_overflow = [&](const Comparison& comparison) {
      return !comparison.misses_a_number && (is_exact() || !comparison.replaces_a_nan);
    };
    return !differences.empty() && std::ranges::all_of(differences, is_past_overflow) &&
           first_ever(overflows);
  }

  // Fails where the first model does.
  SampleOutcome compare_on(const Feeds& feeds, SampleKind kind) {
    Trial trial = {feeds};
    run_both(trial);
    trial.judged = judge(feeds, pairing_.first_outputs, trial.expected, trial.actual, rules_);
    if (is_out_of_range(trial, kind)) return {};
    evidence_.pool_labels(trial.expected, rules_, given_count_, trial.judged);

    report_.divergence = difference_in(trial);
    if (report_.divergence) evidence_.forget();
    evidence_.add(trial.expected, trial.judged, kind);
    int64_t compared = std::ranges::count_if(
        trial.judged, [](const JudgedOutput& output) { return output.comparison.has_value(); });
    if (trial.lockstep) {
      compared = std::max(compared, trial.lockstep->compared_values);
      for (const ForcedBranch& branch : trial.lockstep->forced_branches)
        forced_.add(branch, first_alone_.fixed());
      for (const Problem& gap : trial.lockstep->gaps) report_.gaps.add(gap);
    }
    compared_values_ = std::max(compared_values_, compared);
    return {true, std::ranges::all_of(trial.expected, is_free_of_nan), report_.divergence.has_value()};
  }

  std::optional<Problem> difference_in(Trial& trial) {
    const std::optional<Problem> at_outputs =
        trial.failure ? trial.failure : first_difference(pairing_.first_outputs, trial.judged);
    if (kinship_ == Kinship::kUnrelated && at_outputs && !trial.lockstep)
      trial.lockstep = walk(trial.feeds, Resync::kWhereClose);
    if (!trial.lockstep || kinship_ == Kinship::kLossy) return at_outputs;
    const Lockstep& lockstep = *trial.lockstep;
    if (is_exact() && !lockstep.divergences.empty()) return lockstep.divergences.front().problem;
    if (at_outputs) return lockstep.cause ? lockstep.cause : at_outputs;
    if (lockstep.untaken_difference) return lockstep.untaken_difference;
    if (kinship_ == Kinship::kPiece) return misfit_of(second_model_, lockstep.borrowed);
    return loose_ ? std::nullopt : hidden_difference(trial, lockstep);
  }

  // Unrelated models may share a name by chance. Two values mean the same if one can take the other's place
  // without harm.
  std::optional<Problem> hidden_difference(const Trial& trial, const Lockstep& joined) {
    std::set<std::string> differing;
    std::vector<const Divergence*> inner;
    for (const Divergence& divergence : joined.divergences) {
      differing.insert(divergence.ours->name());
      if (!divergence.ours->is_output() || divergence.ours->graph().parent() != nullptr)
        inner.push_back(&divergence);
    }
    if (inner.empty()) return std::nullopt;
    const auto suspect = std::ranges::find_if(inner, &Divergence::used_alike);
    const auto is_known = [&](const Divergence& divergence) {
      return differing.contains(divergence.ours->name());
    };
    if (suspect == inner.end() ||
        !std::ranges::all_of(walk(trial.feeds, Resync::kWhereUsedAlike).divergences, is_known)) {
      report_.notes.add(Code::kNote, fmt::format("{} names different values in the two models",
                                                 quote(inner.front()->ours->name())));
      return std::nullopt;
    }
    if (is_harmless(trial, **suspect)) return std::nullopt;
    Problem problem = (*suspect)->problem;
    problem.what += ", although these inputs do not carry that to the outputs";
    return problem;
  }

  // Where models share few names, rounding adds up between them. Each may have the other's value under
  // another name, or mask with another number.
  bool is_harmless(const Trial& trial, const Divergence& divergence) {
    if (&divergence.ours->graph() != &pairing_.first) return false;
    const Values ours = {divergence.ours};
    const std::vector<Datum> expected = first_alone_.values(pairing_.first_inputs(trial.feeds), ours);
    const std::vector<Datum> actual = second_alone_.values(second_inputs(trial), {divergence.theirs});
    const std::optional<Comparison> comparison =
        judge(trial.feeds, ours, expected, actual, {{}}).front().comparison;
    if (!comparison) return false;
    const auto is_like = [](const Datum& model) {
      return [&model](const Evaluation& done) {
        return std::ranges::any_of(done.outputs,
                                   [&](const Datum& value) { return compare(model, value).agrees(); });
      };
    };
    return comparison->agrees() || differ_only_in_masks(expected.front(), actual.front()) ||
           (second_alone_.ever(second_inputs(trial), is_like(expected.front())) &&
            first_alone_.ever(pairing_.first_inputs(trial.feeds), is_like(actual.front())));
  }

  UntakenBodies untaken_bodies() const {
    UntakenBodies bodies = find_untaken_bodies(first_, pairing_.first, forced_);
    if (kinship_ == Kinship::kUnrelated && bodies.unchecked.empty())
      bodies.unchecked = find_untaken_bodies(second_, pairing_.second, forced_).unchecked;
    return bodies;
  }

  void conclude() {
    if (pairing_.misfit) report_.divergence = pairing_.misfit;
    if (!report_.divergence && kinship_ == Kinship::kUnrelated)
      report_.divergence = differing_unknown_node(first_model_, second_model_);
    if (report_.divergence) report_.gaps = {};
    evidence_.conclude(report_);
    if (report_.divergence) return;
    for (const Model* model : {&first_model_, &second_model_}) {
      if (!report_.gaps.has(Code::kRandom)) add_random_nodes(*model, report_.gaps);
    }
    if (samples_.count() == 0) return;

    if (compared_values_ > 0) {
      report_.checked.add(Code::kOutputsAgree,
                          fmt::format("{} agree in {} on {}", subject_, counted(compared_values_, "value"),
                                      samples_.summary()));
    }
    const UntakenBodies untaken = untaken_bodies();
    for (const Problem& body : untaken.forced) report_.checked.add(body);
    for (const Problem& body : untaken.unchecked) report_.gaps.add(body);
  }

  static void add_random_nodes(const Model& model, Findings& gaps) {
    for_each_node(model, [&](const Node& node) {
      if (is_random(node)) gaps.add(random_node(node));
    });
  }

  const Model& first_model_;
  const Model& second_model_;
  Kinship kinship_;
  std::string_view subject_;
  Pairing pairing_;
  Runner first_;
  Runner second_;
  SoloRun first_alone_;
  SoloRun second_alone_;
  std::vector<OutputRule> rules_;
  std::optional<Tolerance> loose_;
  OutputEvidence evidence_;
  size_t given_count_;
  SampleLoop samples_;

  int64_t compared_values_ = 0;
  ForcedBranches forced_;
  Verification report_;
};

}  // namespace

Verification verify(const Model& first, const Model& second, const VerifyOptions& options) {
  return Verifier(first, second, options).run();
}

}  // namespace nnferry
