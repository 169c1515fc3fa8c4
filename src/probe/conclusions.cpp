#include "probe/conclusions.h"

#include <algorithm>
#include <set>

#include "probe/avoid_entries.h"
#include "probe/model_traits.h"
#include "probe/restrictions.h"
#include "target/legality.h"
#include "target/pattern_match.h"

namespace nnferry::probe {
namespace {

using target::Avoided;
using target::Form;
using target::Profile;
using Nodes = std::vector<const Node*>;
using Version = OperatorTrials::Version;

bool fits(const Form& form, const Node& node) {
  Profile profile = {.opsets = {{node.schema->domain, {}}}};
  profile.operators[std::string(target::kOtherOperators)] = {form};
  return target::is_legal(profile, node);
}

bool matches_any(const Avoided& entry, const Nodes& nodes) {
  return std::ranges::any_of(nodes,
                             [&](const Node* node) { return !target::match_at(entry, *node, {}).empty(); });
}

// The first entry that matches nothing that passed.
std::optional<Avoided> telling_entry(const std::vector<Avoided>& entries, const Nodes& passed) {
  const auto found =
      std::ranges::find_if(entries, [&](const Avoided& entry) { return !matches_any(entry, passed); });
  return found != entries.end() ? std::optional(*found) : std::nullopt;
}

void add_entry(Avoided entry, const Failure& failure, Profile& profile) {
  entry.reason = failure.kind;
  profile.avoid.push_back(std::move(entry));
}

void avoid_node_if_possible(const Trial& failed, const Nodes& passed, Profile& profile) {
  const auto is_avoided_by = [&](const Avoided& entry) { return matches_any(entry, {failed.subject}); };
  if (std::ranges::any_of(profile.avoid, is_avoided_by)) return;
  const std::optional<Avoided> entry = telling_entry(node_patterns(*failed.subject), passed);
  const auto spares_passed = [&](const Avoided& wider) { return !matches_any(wider, passed); };
  if (entry) add_entry(widened(*entry, spares_passed), *failed.failure, profile);
}

bool narrow_if_possible(Form& form, const Node& failed, const Nodes& passed) {
  for (const Form& narrower : narrower_forms(form, failed, passed)) {
    if (fits(narrower, failed)) continue;
    if (!std::ranges::all_of(passed, [&](const Node* node) { return fits(narrower, *node); })) continue;
    form = narrower;
    return true;
  }
  return false;
}

target::DTypes main_types(const Nodes& nodes) {
  std::set<DType> types;
  for (const Node* node : nodes) types.insert(main_type(*node));
  return {types.begin(), types.end()};
}

bool has_untried_type(const Schema& schema, const target::DTypes& tried_types) {
  return std::ranges::any_of(probed_types(), [&](DType dtype) {
    return target::main_parameter(schema).types.allows("tensor", dtype) &&
           std::ranges::count(tried_types, dtype) == 0;
  });
}

// Whether the same row with the same operands passed at another version.
bool passed_at_other_version(const Trial& failed, const Trials& trials) {
  const auto without_version = [](const Trial& trial) { return trial.label.substr(trial.label.find(':')); };
  return std::ranges::any_of(trials, [&](const auto& trial) {
    return trial->passed() && without_version(*trial) == without_version(failed);
  });
}

// One form for each run of working versions that take the same types.
std::vector<Form> forms_by_version(const OperatorTrials& trials, const Form& common, const Nodes& passed,
                                   const Nodes& lacking_types) {
  const std::vector<Version> working = trials.working_versions();
  std::vector<Version> versions = trials.versions();
  std::ranges::sort(versions, {}, &Version::opset);
  std::vector<Form> forms;
  bool follows_working = false;
  for (const Version& version : versions) {
    if (std::ranges::count(working, version.schema, &Version::schema) == 0) {
      follows_working = false;
      continue;
    }
    Form form = common;
    for (const Node* node : lacking_types) {
      if (node->schema == version.schema)
        std::erase(form.types.try_emplace("", main_types(passed)).first->second, main_type(*node));
    }
    if (!follows_working || forms.back().types != form.types) {
      form.versions.first = version.schema->version;
      forms.push_back(form);
    }
    forms.back().versions.last = version.schema->version;
    follows_working = true;
  }
  if (forms.size() == 1 && working.size() == versions.size() &&
      trials.first_row().opset == newest_opset(trials.first_row().domain))
    forms.front().versions = {};
  return forms;
}

}  // namespace

void conclude_operator(const OperatorTrials& trials, const target::DTypes& tried_types, Profile& profile) {
  const Row& row = trials.first_row();
  const std::string key = target::operator_key(row.domain, row.op_type);
  const std::vector<Version> working = trials.working_versions();
  profile.operators[key] = {};
  if (working.empty()) return;

  Nodes passed;
  Nodes lacking_types;
  std::vector<const Trial*> failed;
  for (const auto& trial : trials.trials()) {
    if (std::ranges::count(working, trial->subject->schema, &Version::schema) == 0) continue;
    if (trial->passed()) {
      passed.push_back(trial->subject);
    } else if (varies_type(trial->row) && passed_at_other_version(*trial, trials.trials())) {
      lacking_types.push_back(trial->subject);
    } else {
      failed.push_back(trial.get());
    }
  }

  Form form;
  if (varies_type(row) && has_untried_type(*working.front().schema, tried_types))
    form.types[""] = main_types(passed);
  // A trial with two causes may be explained by a restriction that a later one brings.
  for (const Trial* trial : failed) {
    if (fits(form, *trial->subject)) narrow_if_possible(form, *trial->subject, passed);
  }
  for (const Trial* trial : failed) {
    if (fits(form, *trial->subject)) avoid_node_if_possible(*trial, passed, profile);
  }
  profile.operators[key] = forms_by_version(trials, form, passed, lacking_types);
  // If the plainest use crashes, or nothing sets it apart from one that works, the others only work by luck.
  const Trial* plainest = trials.trials().front().get();
  if (std::ranges::count(failed, plainest) > 0 &&
      (plainest->failure->is_crash || is_legal(profile, *plainest)))
    profile.operators[key] = {};
  // What fails only at some sizes takes its working lookalikes with it.
  for (const Trial* trial : failed) {
    if (target::is_legal(profile, *trial->subject))
      add_entry(node_patterns(*trial->subject).back(), *trial->failure, profile);
  }
}

void conclude_patterns(const Trials& patterns, Profile& profile) {
  Nodes passed;
  for (const auto& trial : patterns) {
    if (!trial->passed()) continue;
    for (const Node& node : trial->model.graph->nodes()) passed.push_back(&node);
  }
  for (const auto& trial : patterns) {
    if (!trial->failure || !is_legal(profile, *trial)) continue;
    const std::vector<Avoided> entries = tree_patterns(*trial->subject);
    // Its nodes can be written another way, so excluding a similar pattern that works costs little.
    add_entry(telling_entry(entries, passed).value_or(entries.front()), *trial->failure, profile);
  }
}

bool is_legal(const Profile& profile, const Trial& trial) {
  for (const Node& node : trial.model.graph->nodes()) {
    if (!target::is_legal(profile, node)) return false;
  }
  return true;
}

}  // namespace nnferry::probe
