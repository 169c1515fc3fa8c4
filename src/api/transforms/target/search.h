#pragma once

// Choosing among the plans for a target.

#include <optional>
#include <vector>

#include "api/transforms/target/plan.h"

namespace nnferry {

struct PlannedModel {
  TargetPlan plan;
  LegalModel legal;
};

class PlanSearch {
 public:
  // `opsets` are in the order of preference. `simplified` is prepared from `model` unless it is given.
  PlanSearch(TargetSetting setting, std::vector<int> opsets, const Model& model,
             std::optional<Model> simplified = std::nullopt);

  // The plan that changes the types least and, among those, gives the fewest nodes.
  std::optional<PlannedModel> best() const;
  std::optional<LegalModel> attempt(const TargetPlan& plan) const;
  // Every plan that could give another model, the likeliest to help first.
  std::vector<TargetPlan> all_plans() const;

  const TargetSetting& setting() const { return setting_; }
  const std::vector<int>& opsets() const { return opsets_; }
  const Model& unsimplified() const { return unsimplified_; }
  const Model& simplified() const { return simplified_; }
  // The changes of type that would change anything.
  std::vector<TypeChange> type_changes() const;

 private:
  std::optional<PlannedModel> best_with(TypeChange types) const;

  TargetSetting setting_;
  std::vector<int> opsets_;
  Model unsimplified_;
  Model simplified_;
};

}  // namespace nnferry
