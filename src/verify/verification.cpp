#include "verify/verification.h"

#include <algorithm>

#include "base/options.h"
#include "base/text.h"
#include "interp/feeds.h"
#include "ir/traversal.h"
#include "verify/lockstep/bodies.h"
#include "verify/lockstep/hidden_difference.h"
#include "verify/outputs/output_evidence.h"
#include "verify/outputs/value_ranges.h"
#include "verify/static/unknown_nodes.h"
#include "verify/work_limits.h"

namespace nnferry {
namespace {

// On real inputs, an error this many times as large is too much even where rounding causes it.
constexpr double kHardLimitFactor = 3;

// Why the inputs of a piece do not accept the values of the whole model.
std::optional<Problem> input_mismatch(const Model& piece, const Feeds& values) {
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
  if (options.relation != Relation::kUnrelated) return rules;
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
      rule.limit = Tolerance::of_scale_alone(kHardLimitFactor * error);
  }
  return rules;
}

// The loosest explicit tolerance of any output. Inner values cannot be compared more closely than that.
std::optional<Tolerance> loosest(const std::vector<OutputRule>& rules) {
  std::optional<Tolerance> found;
  for (const OutputRule& rule : rules) {
    if (rule.tolerance && (!found || rule.tolerance->of_scale > found->of_scale)) found = rule.tolerance;
  }
  return found;
}

class Verifier {
 public:
  Verifier(const Model& first, const Model& second, const VerifyOptions& options)
      : first_model_(first),
        second_model_(second),
        relation_(options.relation),
        subject_(options.subject),
        models_(first, second, relation_ == Relation::kPiece, options.interface),
        rules_(rules_for(pairing_, options)),

        evidence_(pairing_.first_outputs, models_.first_alone.fixed()),
        samples_(first, relation_ != Relation::kPiece && options.interface.inputs.empty() ? &second : nullptr,
                 options.samples, relation_ == Relation::kLossy ? Extremes::kLeaveOut : Extremes::kInclude) {
    models_.lockstep_rules = {.strict = is_exact(),
                              .loose = is_exact() ? std::nullopt : loosest(rules_),
                              .stand_in = [this](const Value& value) { return samples_.stand_in(value); }};
  }

  Verification run() {
    report_.notes.add_notes(pairing_.notes);
    models_.first.rejects_unsupported_operands = samples_.is_generated();
    samples_.run({[&](const Feeds& feeds, SampleKind kind) { return compare_on(feeds, kind); },
                  [&](bool for_other_sizes) { return for_other_sizes || wants_more(); }},
                 report_);
    conclude();
    return std::move(report_);
  }

 private:
  bool is_exact() const { return relation_ == Relation::kRewritten || relation_ == Relation::kPiece; }

  bool wants_more() const {
    if (relation_ == Relation::kUnrelated) return models_.first.work() < kSamplingWorkOfDiff;
    const bool lacks_evidence = evidence_.needs_more_samples() || !untaken_bodies().unchecked.empty();
    return models_.first.work() < (lacks_evidence ? 10 * kSamplingWork : kSamplingWork);
  }

  // Whether to discard a sample on which the models differ for lack of range. Extreme inputs may overflow or
  // underflow float16, and after an overflow in the original, equivalent formulas give different results.
  bool is_out_of_range(const PairRun& trial, const std::vector<JudgedOutput>& judged, SampleKind kind) {
    const auto any_node_of_first = [&](bool (*test)(const Evaluation&)) {
      return models_.first_alone.any_node(pairing_.first_inputs(trial.feeds), test);
    };
    const bool has_float16 = std::ranges::count(rules_, DType::kFloat16, &OutputRule::precision) > 0;
    if (has_float16 && kind.is_extreme && first_difference(pairing_.first_outputs, judged) &&
        (any_node_of_first(leaves_float16) ||
         models_.second_alone.any_node(models_.second_inputs(trial), leaves_float16))) {
      report_.notes.add(
          Code::kNote,
          "very large or small inputs leave the range of float16, and the models differ on those",
          advise("compare them on real ones with {}", Option::kInputs));
      return true;
    }
    if (!kind.has_milder_fallback) return false;
    std::vector<Comparison> differences;
    for (const JudgedOutput& output : judged) {
      if (output.comparison && !output.comparison->agrees()) differences.push_back(*output.comparison);
    }
    if (differences.empty() && trial.lockstep && !trial.lockstep->divergences.empty())
      differences.push_back(trial.lockstep->divergences.front().comparison);
    const auto is_past_overflow = [&](const Comparison& comparison) {
      return !comparison.has_wrong_finite_value && (is_exact() || !comparison.replaces_a_nan);
    };
    return !differences.empty() && std::ranges::all_of(differences, is_past_overflow) &&
           any_node_of_first(overflows);
  }

  // The nearest sample that the second model's inputs can hold too. Fails if a given one is out of their
  // range.
  Feeds taken_by_both(const Feeds& sample) const {
    const PortChanges& inputs = pairing_.interface.inputs;
    if (inputs.empty()) return sample;
    for (const auto& [name, datum] : sample) {
      const std::optional<Problem> misfit =
          samples_.is_generated() ? std::nullopt : inputs.misfit(name, datum);
      if (misfit) throw Error(ErrorKind::kBadInput, {misfit->at("input " + quote(name))});
    }
    return inputs.nearest_sample(sample);
  }

  std::optional<Problem> output_misfit(const std::vector<Datum>& outputs) const {
    for (size_t pair = 0; pair < outputs.size(); ++pair) {
      const std::string& name = pairing_.first_outputs[pair]->name();
      if (const std::optional<Problem> misfit = pairing_.interface.outputs.misfit(name, outputs[pair]))
        return misfit->at("output " + quote(name));
    }
    return std::nullopt;
  }

  // Fails where the first model does.
  SampleOutcome compare_on(const Feeds& sample, SampleKind kind) {
    const Feeds feeds = taken_by_both(sample);
    PairRun trial = models_.run(feeds);
    if (const std::optional<Problem> misfit = output_misfit(trial.expected)) {
      if (kind.is_extreme) return {};
      trial.failure = misfit;
      trial.lockstep.reset();
    }
    trial.expected = pairing_.as_second_outputs(std::move(trial.expected));
    std::vector<JudgedOutput> judged =
        models_.judge(feeds, pairing_.first_outputs, trial.expected, trial.actual, rules_);
    if (is_out_of_range(trial, judged, kind)) return {};
    evidence_.pool_labels(trial.expected, rules_, samples_.given_count(), judged);

    report_.divergence = difference_in(trial, judged);
    if (report_.divergence) evidence_.forget();
    evidence_.add(trial.expected, judged, kind);
    int64_t compared = std::ranges::count_if(
        judged, [](const JudgedOutput& output) { return output.comparison.has_value(); });
    if (trial.lockstep) {
      compared = std::max(compared, trial.lockstep->compared_values);
      for (const ForcedBranch& branch : trial.lockstep->forced_branches)
        forced_.add(branch, models_.first_alone.fixed());
      for (const Problem& gap : trial.lockstep->gaps) report_.gaps.add(gap);
    }
    compared_values_ = std::max(compared_values_, compared);
    return {true, std::ranges::all_of(trial.expected, is_free_of_nan), report_.divergence.has_value()};
  }

  std::optional<Problem> difference_in(PairRun& trial, const std::vector<JudgedOutput>& judged) {
    const std::optional<Problem> at_outputs =
        trial.failure ? trial.failure : first_difference(pairing_.first_outputs, judged);
    if (relation_ == Relation::kUnrelated && at_outputs && !trial.lockstep)
      trial.lockstep = models_.lockstep_run(trial.feeds, Resync::kWhereClose);
    if (!trial.lockstep || relation_ == Relation::kLossy) return at_outputs;
    const Lockstep& lockstep = *trial.lockstep;
    if (is_exact() && !lockstep.divergences.empty()) return lockstep.divergences.front().problem;
    if (at_outputs) return lockstep.cause ? lockstep.cause : at_outputs;
    if (lockstep.untaken_difference) return lockstep.untaken_difference;
    if (relation_ == Relation::kPiece) return input_mismatch(second_model_, lockstep.forwarded);
    return models_.lockstep_rules.loose ? std::nullopt : hidden_difference(models_, trial, report_.notes);
  }

  UntakenBodies untaken_bodies() const {
    // A frozen input may rule out branches of the first model, and only the second one's facts show that.
    if (pairing_.interface.inputs.removes_any())
      return find_untaken_bodies(models_.second, pairing_.second, forced_);
    UntakenBodies bodies = find_untaken_bodies(models_.first, pairing_.first, forced_);
    if (relation_ == Relation::kUnrelated && bodies.unchecked.empty())
      bodies.unchecked = find_untaken_bodies(models_.second, pairing_.second, forced_).unchecked;
    return bodies;
  }

  void conclude() {
    if (pairing_.mismatch) report_.divergence = pairing_.mismatch;
    if (!report_.divergence && relation_ == Relation::kUnrelated)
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
  Relation relation_;
  std::string_view subject_;
  ModelPair models_;
  const Pairing& pairing_ = models_.pairing;
  std::vector<OutputRule> rules_;

  OutputEvidence evidence_;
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
