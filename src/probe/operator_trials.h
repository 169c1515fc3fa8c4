#pragma once

#include <set>
#include <span>
#include <vector>

#include "probe/session.h"

namespace nnferry::probe {

// The trials of one operator. They are planned in rounds, since each round varies what passed before it.
class OperatorTrials {
 public:
  // `rows` are the operator's own.
  OperatorTrials(std::vector<Row> rows, target::Interval standard_opsets, int usual_opset);

  // The first row at the usual version.
  void plan_plainest();
  // Where that failed: two more rows, and the first one at the oldest version and with its defaults stated.
  void plan_second_chances();
  bool has_passed_any() const;

  // Each row, and the first row at each version.
  void plan_rows();
  // Where the first row passed at no version, another row that did takes its place.
  void plan_versions();
  // Ranks, constant operands that are fed instead, and attributes stated at their defaults.
  void plan_variations(bool with_rare_ones);
  void plan_type(DType dtype, bool at_every_version);

  const Row& first_row() const { return rows_.front(); }
  const Trials& trials() const { return trials_; }

  struct Version {
    const Schema* schema;
    int opset;                        // at which it is tried
    const Trial* deciding = nullptr;  // the version works if this passes
  };
  // Those within the runtime's opsets. The one at the usual opset comes first, then newer ones, then older
  // ones.
  const std::vector<Version>& versions() const { return versions_; }
  std::vector<Version> working_versions() const;

 private:
  const Trial* plan(const Row& row, const Variation& variation, std::span<const Version> choices);
  void plan_at_each_version();
  bool has_passed(const Row& row) const;
  std::set<size_t> inputs_known_to_be_feedable() const;
  // Some converters know an operator only as exporters write it.
  bool needs_stated_defaults() const { return with_defaults_ != nullptr && with_defaults_->passed(); }
  Variation plain() const {
    return {.placeholders = {.dtype = usual_type_}, .states_all_defaults = needs_stated_defaults()};
  }

  std::vector<Row> rows_;
  size_t base_ = 0;                       // the first row that is known to work somewhere
  const Trial* with_defaults_ = nullptr;  // planned only if the plainest use failed
  int usual_opset_;
  DType usual_type_ = DType::kFloat;
  std::vector<Version> versions_;
  Trials trials_;
};

}  // namespace nnferry::probe
