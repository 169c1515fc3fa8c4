#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "api/pipeline/job.h"
#include "api/transforms/target/search.h"
#include "target/catalog.h"

namespace nnferry {

// Makes a job's model legal for the target of its options, and again if the real runtime fails on the result.
class Legalizer {
 public:
  // Fails if there is no such target, or if other options contradict it.
  explicit Legalizer(const RewriteOptions& options);

  // With all bans so far.
  const target::Profile& profile() const { return *found_.profile; }

  // These start again from the model as it was before the target's changes, and replace the job's model.
  // Where they return false, they leave it.

  // Takes on a stricter profile, unless the model cannot be made legal for it or is so already.
  bool ban(Job& job, target::Profile stricter);
  // Goes on to the next plan that gives another model: unsimplified, with other types, at another opset, and
  // last with quantized layers in float.
  bool try_other_plan(Job& job);

  // The options with which the model could be made legal for a profile that `ban` turned down. It may be
  // empty.
  Remedy way_around(const Job& job, target::Profile stricter) const;

  // A lossy transform that follows the target's. It is applied again to each new model.
  void set_follower(Transform& follower) { follower_ = &follower; }

 private:
  friend class Legalization;

  PlanSearch search_for(target::Profile stricter) const;
  void start_search(Job& job, const Model& unsimplified);
  std::optional<PlannedModel> best_in_float(Job& job);
  void adopt(Job& job, PlannedModel planned);
  void adopt_again(Job& job, PlannedModel planned);

  target::FoundProfile found_;
  Transform* follower_ = nullptr;
  std::optional<PlanSearch> search_;
  TargetPlan plan_;
  std::vector<TargetPlan> tried_;
  std::vector<size_t> seen_;  // the fingerprints of the models so far
  std::optional<Model> legal_;
  Verification findings_;  // of the current plan; they are reported at the end
};

// Simplifies, chooses the opset, IR version and file layout, and rewrites until every node is legal.
std::unique_ptr<Transform> legalization(std::shared_ptr<Legalizer> legalizer, const RewriteOptions& options);

}  // namespace nnferry
