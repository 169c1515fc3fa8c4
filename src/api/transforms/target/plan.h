#pragma once

// One attempt to make a model legal for a profile.

#include <memory>
#include <optional>
#include <vector>

#include "api/pipeline/job.h"
#include "target/profile.h"

namespace nnferry {

// How far the element types change. Each later one is tried only if the earlier ones do not suffice.
enum class TypeChange {
  kRequired,              // only inputs and outputs of a type that the profile does not list
  kInt32,                 // also int64 to int32 throughout
  kFloatPortsButIndices,  // as the next, except for inputs that only index tables
  kFloatPorts,            // every numeric or bool input and output to float
};

struct TargetPlan {
  int opset = 0;
  TypeChange types = TypeChange::kRequired;
  bool simplifies = true;

  bool operator==(const TargetPlan&) const = default;
};

// Runtimes run later ones as well, but many tools that a user checks a model with do not load them.
inline constexpr int kNewestCommonOpset = 21;

// Whether the value is used, and only as the indices of Gathers.
bool only_indexes_tables(const Value& value);

// The opsets worth trying, starting with the nearest to `own`. Empty if nnferry can write none that fits.
std::vector<int> opsets_to_try(const target::Profile& profile, int own);

struct LegalModel {
  Model model;
  InterfaceChange interface;              // from the job's original
  std::shared_ptr<const Model> unedited;  // as in Job
  Findings notes;
  Findings gaps;
  int64_t nodes = 0;  // in subgraphs too
};

// What all attempts for one job share. None of them changes the job.
struct TargetSetting {
  const RewriteOptions& options;
  std::shared_ptr<const target::Profile> profile;
  VerifyOptions checking;  // as it was before the target's changes
  std::set<std::string, std::less<>> excluded;

  // The model as the plans start from it: with its facts, without local functions, and simplified or not.
  Model prepare(const Model& model, bool simplifies) const;
  // A job of its own on a copy of the model, for edits that may be discarded.
  Job trial_job(const Model& prepared) const;
  // Fails with kUnsupported, and a problem for each node that cannot be made legal.
  LegalModel carry_out(const TargetPlan& plan, const Model& prepared) const;
  std::optional<LegalModel> attempt(const TargetPlan& plan, const Model& prepared) const;
};

int64_t count_all_nodes(const Model& model);

}  // namespace nnferry
