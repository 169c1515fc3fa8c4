#include "probe/prober.h"

#include <algorithm>
#include <map>
#include <utility>

#include "base/near_names.h"
#include "base/text.h"
#include "probe/conclusions.h"
#include "probe/model_traits.h"

namespace nnferry::probe {
namespace {

// By operator key. Patterns have the empty one.
std::map<std::string, std::vector<Row>> rows_by_operator() {
  std::map<std::string, std::vector<Row>> rows;
  for (Row& row : all_rows()) rows[target::operator_key(row.domain, row.op_type)].push_back(std::move(row));
  return rows;
}

// "opencv-4.10" for version 4.10.0.
std::string profile_name(const RealRuntime& runtime) {
  const std::string& version = runtime.version();
  return runtime.name() + "-" + version.substr(0, version.find('.', version.find('.') + 1));
}

class Prober {
 public:
  Prober(RealRuntime& runtime, const std::vector<std::string>& chosen)
      : runtime_(runtime), chosen_(chosen), session_(runtime, profile_) {}

  Measurement measure() {
    const target::DTypes types = probe_model_traits(session_, profile_);
    // It would excuse the trials of integer arithmetic that are meant to run.
    const bool folds_shapes = std::exchange(profile_.folds_shapes, false);
    probe_operators(types);
    probe_other_domains();
    for (const OperatorTrials& trials : operators_) conclude_operator(trials, types, profile_);
    drop_domain_unless_it_chains("ai.onnx.ml", "Normalizer");
    drop_domain_unless_it_chains("com.microsoft", "Gelu");
    settle_other_operators();
    probe_patterns();

    Measurement measurement;
    for (const OperatorTrials& trials : operators_) add_outcomes(trials.trials(), measurement);
    add_outcomes(patterns_, measurement);
    profile_.folds_shapes = folds_shapes;
    describe();
    measurement.profile = profile_;
    return measurement;
  }

 private:
  bool is_chosen(const std::string& key) const {
    return chosen_.empty() || std::ranges::count(chosen_, key) > 0;
  }

  template <class Plan>
  void run_round(std::string_view task, Plan plan) {
    std::vector<Trial*> round;
    for (OperatorTrials& trials : operators_) {
      plan(trials);
      for (const auto& trial : trials.trials()) round.push_back(trial.get());
    }
    session_.run(task, round);
  }

  void probe_operators(const target::DTypes& types) {
    for (const auto& [key, rows] : rows_) {
      if (!key.empty() && is_chosen(key))
        operators_.emplace_back(rows, profile_.opsets.at(""), session_.usual_opset());
    }
    run_round("probing operators", [](OperatorTrials& trials) { trials.plan_plainest(); });
    run_round("probing operators again", [](OperatorTrials& trials) { trials.plan_second_chances(); });
    // Each failure takes a run of its own, so a slow converter gets no more of an operator that it seems to
    // lack.
    run_round("probing attributes", [&](OperatorTrials& trials) {
      if (trials.has_passed_any() || !session_.is_slow()) trials.plan_rows();
    });
    run_round("probing versions", [](OperatorTrials& trials) { trials.plan_versions(); });
    run_round("probing ranks and operands",
              [&](OperatorTrials& trials) { trials.plan_variations(!session_.is_slow()); });
    for (const DType dtype : types) {
      const std::string task = fmt::format("probing {}", name_of(dtype));
      run_round(task, [&](OperatorTrials& trials) { trials.plan_type(dtype, session_.is_onnxruntime()); });
    }
  }

  // A domain is legal up to the highest opset at which one of its operators works.
  void probe_other_domains() {
    for (const OperatorTrials& trials : operators_) {
      for (const auto& trial : trials.trials()) {
        const std::string& domain = trial->row.domain;
        if (domain.empty() || !trial->passed()) continue;
        const auto [entry, is_new] = profile_.opsets.try_emplace(domain, target::Interval{1, 1});
        int& last = entry->second.last;
        last = std::max(last, trial->subject->schema->version);
        for (int opset = newest_opset(domain); is_new && opset > last; --opset) {
          const std::unique_ptr<Trial> newer = make_trial(trial->row, {}, opset, session_.usual_opset());
          if (newer != nullptr) session_.run("probing domains", {newer.get()});
          if (newer != nullptr && newer->passed()) last = opset;
        }
      }
    }
  }

  void drop_domain_unless_it_chains(const std::string& domain, std::string_view op_type) {
    if (target::forms_of(profile_, domain, op_type).empty() || computes_chain(session_, domain, op_type))
      return;
    profile_.opsets.erase(domain);
    std::erase_if(profile_.operators,
                  [&](const auto& entry) { return entry.first.starts_with(domain + "."); });
  }

  // Operators without trials are not legal, unless there is a reason to trust them.
  void settle_other_operators() {
    if (chosen_.empty() && !session_.is_onnxruntime()) {
      std::erase_if(profile_.operators, [](const auto& entry) { return entry.second.empty(); });
      return;
    }
    profile_.operators[std::string(target::kOtherOperators)] = {target::Form{}};
    if (!chosen_.empty()) return;
    for (const Schema& schema : all_schemas()) {
      if (schema.domain.empty() && schema.status == Status::kStandard &&
          schema.version <= profile_.opsets.at("").last)
        profile_.operators.try_emplace(schema.name);
    }
  }

  bool has_only_chosen_operators(const Trial& trial) const {
    for (const Node& node : trial.model.graph->nodes()) {
      if (!is_context(*node.output()) && !is_chosen(node.op_type)) return false;
    }
    return true;
  }

  void probe_patterns() {
    std::vector<Trial*> round;
    for (const Row& row : rows_.at("")) {
      std::unique_ptr<Trial> trial = make_trial(row, {}, session_.usual_opset(), session_.usual_opset());
      if (trial == nullptr || !has_only_chosen_operators(*trial) || !is_legal(profile_, *trial)) continue;
      round.push_back(patterns_.emplace_back(std::move(trial)).get());
    }
    session_.run("probing patterns", round);
    conclude_patterns(patterns_, profile_);
  }

  static void add_outcomes(const Trials& trials, Measurement& measurement) {
    measurement.form_count += std::ssize(trials);
    for (const auto& trial : trials) {
      if (!trial->failure) continue;
      measurement.failures.push_back({trial->label, trial->failure->kind, trial->failure->detail});
    }
  }

  void describe() {
    profile_.name = profile_name(runtime_);
    profile_.runtime = runtime_.name();
    profile_.version = runtime_.version();
    profile_.description = runtime_.title();
    if (!chosen_.empty()) profile_.description += ", probed only for " + join(chosen_);
    profile_.probed = true;
    profile_.computes_in_float16 = runtime_.precision() == DType::kFloat16;
  }

  RealRuntime& runtime_;
  const std::vector<std::string>& chosen_;
  const std::map<std::string, std::vector<Row>> rows_ = rows_by_operator();
  target::Profile profile_;
  Session session_;
  std::vector<OperatorTrials> operators_;
  Trials patterns_;
};

}  // namespace

Measurement measure(RealRuntime& runtime, const std::vector<std::string>& operators) {
  return Prober(runtime, operators).measure();
}

void require_probed_operators(const std::vector<std::string>& operators) {
  std::vector<std::string> known;
  for (const auto& [key, rows] : rows_by_operator()) {
    if (!key.empty()) known.push_back(key);
  }
  for (const std::string& key : operators) {
    if (std::ranges::count(known, key) == 0)
      throw Error(ErrorKind::kBadInput, "there are no probe models for " + quote(key),
                  suggest_names(key, known));
  }
}

}  // namespace nnferry::probe
