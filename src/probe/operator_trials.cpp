#include "probe/operator_trials.h"

#include <algorithm>

#include "probe/model_traits.h"
#include "target/legality.h"

namespace nnferry::probe {
namespace {

bool allows_main_type(const Schema& schema, DType dtype) {
  return target::main_parameter(schema).types.allows("tensor", dtype);
}

}  // namespace

OperatorTrials::OperatorTrials(std::vector<Row> rows, target::Interval standard_opsets, int usual_opset)
    : rows_(std::move(rows)), usual_opset_(usual_opset) {
  const Row& row = first_row();
  const bool is_standard = row.domain.empty();
  const int first = is_standard ? standard_opsets.first : 1;
  const int last = is_standard ? std::min(standard_opsets.last, row.opset) : row.opset;
  const int usual = is_standard ? std::min(usual_opset, last) : first;
  const auto add_version_at = [&](int opset) {
    const Schema* schema = find_schema(row.domain, row.op_type, opset);
    if (schema == nullptr || (is_standard && schema->status == Status::kForeign)) return;
    if (std::ranges::count(versions_, schema, &Version::schema) == 0) versions_.push_back({schema, opset});
  };
  for (int opset = usual; opset <= last; ++opset) add_version_at(opset);
  for (int opset = usual; opset >= first; --opset) add_version_at(opset);

  const Schema& written_for = *find_schema(row.domain, row.op_type, row.opset);
  const auto type =
      std::ranges::find_if(probed_types(), [&](DType dtype) { return allows_main_type(written_for, dtype); });
  if (type != probed_types().end()) usual_type_ = *type;
}

// Takes the first of the versions that can express it. Null if none can.
const Trial* OperatorTrials::plan(const Row& row, const Variation& variation,
                                  std::span<const Version> choices) {
  for (const Version& version : choices) {
    std::unique_ptr<Trial> trial = make_trial(row, variation, version.opset, usual_opset_);
    if (trial == nullptr) continue;
    const auto same = std::ranges::find(trials_, trial->label, &Trial::label);
    return same != trials_.end() ? same->get() : trials_.emplace_back(std::move(trial)).get();
  }
  return nullptr;
}

// An old version may be unable to express the base row, and then gets a later one.
void OperatorTrials::plan_at_each_version() {
  for (Version& version : versions_) {
    version.deciding = nullptr;
    for (size_t row = base_; row < rows_.size() && version.deciding == nullptr; ++row)
      version.deciding = plan(rows_[row], plain(), {&version, 1});
  }
}

bool OperatorTrials::has_passed(const Row& row) const {
  return std::ranges::any_of(
      trials_, [&](const auto& trial) { return trial->passed() && trial->row.expression == row.expression; });
}

std::vector<OperatorTrials::Version> OperatorTrials::working_versions() const {
  std::vector<Version> working = versions_;
  std::erase_if(working, [](const Version& version) {
    return version.deciding == nullptr || !version.deciding->passed();
  });
  return working;
}

void OperatorTrials::plan_plainest() { plan(first_row(), plain(), versions_); }

void OperatorTrials::plan_second_chances() {
  constexpr size_t kTriedRows = 3;
  if (has_passed_any()) return;
  for (size_t row = 1; row < std::min(kTriedRows, rows_.size()); ++row) plan(rows_[row], plain(), versions_);
  std::vector<Version> oldest_first = versions_;
  std::ranges::sort(oldest_first, {}, &Version::opset);
  plan(first_row(), plain(), oldest_first);
  Variation stated = plain();
  stated.states_all_defaults = true;
  with_defaults_ = plan(first_row(), stated, versions_);
}

bool OperatorTrials::has_passed_any() const { return std::ranges::any_of(trials_, &Trial::passed); }

void OperatorTrials::plan_rows() {
  for (const Row& row : rows_) plan(row, plain(), versions_);
  plan_at_each_version();
}

void OperatorTrials::plan_versions() {
  const auto row = std::ranges::find_if(rows_, [&](const Row& candidate) { return has_passed(candidate); });
  if (row == rows_.end() || row == rows_.begin()) return;
  base_ = row - rows_.begin();
  plan_at_each_version();
}

std::set<size_t> OperatorTrials::inputs_known_to_be_feedable() const {
  std::set<size_t> positions;
  for (const auto& trial : trials_) {
    for (size_t position = 0; trial->passed() && position < trial->subject->inputs().size(); ++position) {
      const Value* input = trial->subject->input(position);
      if (input != nullptr && !input->fact.constant) positions.insert(position);
    }
  }
  return positions;
}

void OperatorTrials::plan_variations(bool with_rare_ones) {
  const std::vector<Version> working = working_versions();
  if (working.empty()) return;
  const bool has_moved = working.front().schema != versions_.front().schema;
  std::set<size_t> fed_inputs = inputs_known_to_be_feedable();
  for (const Row& row : rows_) {
    if (has_moved) plan(row, plain(), working);
    for (int rank = 1; varies_rank(row) && rank <= kHighestRank; ++rank) {
      const bool is_rare = rank == 1 || rank == kHighestRank;
      Variation variation = plain();
      variation.placeholders.rank = rank;
      if (with_rare_ones || !is_rare) plan(row, variation, working);
    }
    const size_t input_count = has_passed(row) ? working.front().schema->inputs.size() : 0;
    for (size_t position = 0; position < input_count; ++position) {
      Variation variation = plain();
      variation.fed_input = position;
      if (!fed_inputs.contains(position) && plan(row, variation, {&working.front(), 1}) != nullptr)
        fed_inputs.insert(position);
    }
  }
  for (const AttributeSpec& attribute : working.front().schema->attributes) {
    if (attribute.type == AttributeType::kFloat || needs_stated_defaults()) continue;
    Variation variation = plain();
    variation.stated_default = attribute.name;
    plan(rows_[base_], variation, {&working.front(), 1});
  }
}

void OperatorTrials::plan_type(DType dtype, bool at_every_version) {
  std::vector<Version> choices = working_versions();
  std::erase_if(choices, [&](const Version& version) { return !allows_main_type(*version.schema, dtype); });
  Variation variation = plain();
  variation.placeholders.dtype = dtype;
  for (const Row& row : rows_) {
    if (!varies_type(row) || dtype == usual_type_) continue;
    if (!at_every_version) {
      plan(row, variation, choices);
      continue;
    }
    for (const Version& version : choices) plan(row, variation, {&version, 1});
  }
}

}  // namespace nnferry::probe
