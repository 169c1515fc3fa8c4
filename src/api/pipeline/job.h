#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "api/commands/rewrite.h"
#include "target/profile.h"
#include "verify/static/validity.h"
#include "verify/verification.h"

namespace nnferry {

// The samples as inputs of the changed model.
GivenSamples translated(GivenSamples samples, const PortChanges& inputs);

// A model on its way through the pipeline.
struct Job {
  const RewriteOptions& options;  // with the layers of a checkpoint turned into values
  Source source;
  LoadedModel loaded;  // its model is the result so far

  // The model that the result must agree with, and how to compare them. It is absent until a transform
  // replaces the model.
  std::optional<Model> original;
  VerifyOptions checking;
  bool asks_for_change = false;  // of more than the file's format
  bool was_changed = false;
  // For recordings and real MXNet, which know the model as it was read: its ports before the first edit, the
  // changes to them that `original` has already, and the error that a lossy edit allows.
  std::shared_ptr<const Model> unedited;
  InterfaceChange earlier_change;
  std::optional<OutputRule> rule_for_references;
  std::optional<Validity> validity;             // of the current model, if a transform has checked it already
  std::set<std::string, std::less<>> excluded;  // operators that no transform may bring in
  std::shared_ptr<const target::Profile> profile;  // of the target, or null

  // How the result is saved. They start as the options say, and a target may set them.
  std::optional<int> ir_version;
  std::optional<bool> external_data;

  Verification report;  // the findings so far
  // Verifies the changes so far in memory, and fails if they are wrong. A piece then becomes the original.
  std::function<void()> verify_so_far;

  Model& model() { return loaded.model; }
  // The opset that the model has if no other is asked for.
  int own_opset() const;
  // Makes `result` the model, and keeps the first one that it replaces as the original.
  void replace_model(Model result);
  // Later changes will be compared with the current model, which must have been verified.
  void forget_original();
  InterfaceChange change_since_source() const;
  // The given samples as inputs of the result. For a piece, they are computed by running the original.
  GivenSamples samples_of_result() const;
};

// One change to a model.
class Transform {
 public:
  virtual ~Transform() = default;

  // Whether it trades precision for size or speed. What came before is then verified first, and exactly.
  virtual bool is_lossy() const { return false; }
  // False if the job's options give it nothing to do.
  virtual bool is_asked_for(const Job& /*job*/) const { return true; }
  // Called before any transform is applied.
  virtual void prepare(Job& /*job*/) {}
  virtual void apply(Job& job) = 0;
  // A check of its own for each saved result. If that fails, no other transform is asked to amend.
  virtual Verification check_saved(Job& /*job*/, Model& /*saved*/) { return {}; }
  // Called after a failed verification. Returns whether it changed the model, so that verifying again may
  // pass.
  virtual bool amend(Job& /*job*/, const Verification& /*failed*/) { return false; }
  // Called when verification has finally failed. If this transform is at fault, returns that finding with a
  // remedy.
  virtual std::optional<Problem> blame(Job& /*job*/, const Problem& /*failure*/) { return std::nullopt; }
  // Called after success, to add to the report.
  virtual void describe(Job& /*job*/, RewriteReport& /*report*/) {}
};

using Transforms = std::vector<std::unique_ptr<Transform>>;

}  // namespace nnferry
