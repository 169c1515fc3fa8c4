#include "api/transforms/target/plan.h"

#include <algorithm>
#include <utility>

#include "analysis/inference.h"
#include "api/transforms/edits.h"
#include "api/transforms/simplification.h"
#include "ir/clone.h"
#include "ir/traversal.h"
#include "opset/ir_version.h"
#include "opset/legalize/stated_sizes.h"
#include "opset/move_model.h"
#include "target/model_check.h"

namespace nnferry {
namespace {

// Exporters write these most, so runtimes know them best.
constexpr int kCommonOpsets[] = {17, 13, 11, kNewestCommonOpset};

// The types that can stand in for `type` at an input or output, the nearest first.
target::DTypes stand_ins_for(DType type) {
  if (is_float(type)) return {DType::kFloat, DType::kDouble};
  if (type == DType::kBool) return {DType::kUint8, DType::kInt32, DType::kInt64, DType::kFloat};
  if (is_integer(type)) return {DType::kInt64, DType::kInt32, DType::kFloat};
  return {};
}

void add_port_type(const Value& port, const std::optional<target::DTypes>& allowed, TypeChange change,
                   std::vector<edits::PortType>& types) {
  const bool must_be_float = change == TypeChange::kFloatPorts ||
                             (change == TypeChange::kFloatPortsButIndices && !only_indexes_tables(port));
  const auto is_allowed = [&](DType type) {
    if (must_be_float && type != DType::kFloat) return false;
    if (change == TypeChange::kInt32 && type == DType::kInt64) return false;
    return !allowed || std::ranges::count(*allowed, type) > 0;
  };
  const bool is_listed_already = std::ranges::count(types, port.name(), &edits::PortType::name) > 0;
  if (port.fact.kind != Kind::kTensor || is_allowed(port.fact.dtype) || is_listed_already) return;
  const target::DTypes choices = stand_ins_for(port.fact.dtype);
  if (const auto choice = std::ranges::find_if(choices, is_allowed); choice != choices.end())
    types.push_back({port.name(), *choice});
}

void change_types(Job& trial, TypeChange change) {
  if (change == TypeChange::kInt32 || trial.options.edits.int32) {
    narrow_to_int32(trial);
    update_facts(trial.model());
  }
  const Graph& graph = *trial.model().graph;
  std::vector<edits::PortType> types;
  for (const Value* input : graph.required_inputs())
    add_port_type(*input, trial.profile->input_types, change, types);
  for (const Port& output : graph.outputs())
    add_port_type(*output.value, trial.profile->output_types, change, types);
  change_port_types(trial, types);
}

// A runtime may refuse the import of a domain or version that it does not know, even if no node needs it. A
// legal node's version is in force at the profile's last opset too.
void fit_imports(Model& model, const target::Profile& profile) {
  std::set<std::string, std::less<>> used = {""};
  for_each_node(model, [&](const Node& node) { used.emplace(canonical_domain(node.domain)); });
  std::erase_if(model.opsets,
                [&](const OpsetImport& entry) { return !used.contains(canonical_domain(entry.domain)); });
  for (OpsetImport& entry : model.opsets) {
    const auto range = profile.opsets.find(entry.domain);
    if (range != profile.opsets.end() && newest_opset(entry.domain) > 0)
      entry.version = std::min<int64_t>(entry.version, range->second.last);
  }
}

simplify::Options simplifying_for(const TargetSetting& setting) {
  simplify::Options options = pass_options(setting.options);
  options.excluded = setting.excluded;
  options.profile = setting.profile;
  return options;
}

// Decompositions leave constants to fold and reshapes to merge. A pass brings in no illegal node, but
// removing one may join two others into a pattern to avoid, so the result is checked again.
Model tidied(Model legal, const opset::Target& target, const simplify::Options& options) {
  try {
    Model smaller = simplified_copy(legal, options).model;
    update_facts(smaller);
    if (!target::illegal_nodes(*target.profile, smaller).empty())
      smaller = opset::move_model(smaller, target).model;
    if (count_all_nodes(smaller) <= count_all_nodes(legal)) return smaller;
  } catch (const Error& error) {
    if (error.kind() != ErrorKind::kUnsupported) throw;
  }
  return legal;
}

}  // namespace

bool only_indexes_tables(const Value& value) {
  const auto is_index = [](const Use& use) { return use.node->is("Gather") && use.position == 1; };
  return !value.uses().empty() && !value.is_output() && std::ranges::all_of(value.uses(), is_index);
}

std::vector<int> opsets_to_try(const target::Profile& profile, int own) {
  const target::Interval& range = profile.opsets.at("");
  const int lowest = std::max(range.first, opset::kOldestTarget);
  int highest = std::min(range.last, newest_opset());
  while (highest >= lowest && profile.ir_version && ir_version_for(highest) > *profile.ir_version) --highest;
  if (highest < lowest) return {};

  std::vector<int> opsets;
  const auto add = [&](int wanted) {
    const int opset = std::clamp(wanted, lowest, highest);
    if (std::ranges::count(opsets, opset) == 0) opsets.push_back(opset);
  };
  add(own);
  std::ranges::for_each(kCommonOpsets, add);
  add(highest);
  return opsets;
}

Model TargetSetting::prepare(const Model& model, bool simplifies) const {
  simplify::Options passes = simplifying_for(*this);
  if (!simplifies) passes.max_turns = 0;
  Model prepared = simplified_copy(model, passes).model;
  update_facts(prepared);
  return prepared;
}

Job TargetSetting::trial_job(const Model& prepared) const {
  Job trial = {.options = options,
               .loaded = {clone(prepared), Format::kOnnx},
               .checking = checking,
               .excluded = excluded,
               .profile = profile,
               .verify_so_far = [] {}};
  update_facts(trial.model());
  return trial;
}

LegalModel TargetSetting::carry_out(const TargetPlan& plan, const Model& prepared) const {
  Job trial = trial_job(prepared);
  if (!profile->unused_inputs) remove_unused_inputs(trial);
  change_types(trial, plan.types);

  const opset::Target target = {plan.opset, excluded, profile};
  opset::Moved moved = opset::move_model(trial.model(), target);
  trial.report.notes.add_notes(moved.notes);
  Model model = std::move(moved.model);
  if (plan.simplifies) model = tidied(std::move(model), target, simplifying_for(*this));
  fit_imports(model, *profile);
  update_facts(model);
  if (plan.simplifies) opset::state_inner_sizes(model, target);
  opset::lower_ir_version(model);

  std::vector<Problem> left = target::illegal_nodes(*profile, model);
  if (left.empty()) left = target::illegal_interface(*profile, model);
  if (!left.empty()) throw Error(ErrorKind::kUnsupported, std::move(left));
  const int64_t nodes = count_all_nodes(model);
  return {std::move(model),
          std::move(trial.checking.interface),
          trial.unedited,
          std::move(trial.report.notes),
          std::move(trial.report.gaps),
          nodes};
}

std::optional<LegalModel> TargetSetting::attempt(const TargetPlan& plan, const Model& prepared) const {
  try {
    return carry_out(plan, prepared);
  } catch (const Error&) {
    return std::nullopt;
  }
}

int64_t count_all_nodes(const Model& model) {
  int64_t count = 0;
  for_each_node(model, [&](const Node& node) { count += node.is("Constant") ? 0 : 1; });
  return count;
}

}  // namespace nnferry
