#pragma once

#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "api/commands/rewrite.h"
#include "verify/verification.h"

namespace nnferry {

// A model on its way through the pipeline.
struct Job {
  const RewriteOptions& options;  // with the layers of a checkpoint turned into values
  Source source;
  LoadedModel loaded;  // its model is the result so far

  // What the result must agree with, and how. Absent where the result is that model itself.
  std::optional<Model> original;
  VerifyOptions checking;
  bool was_changed = false;
  std::set<std::string, std::less<>> excluded;  // operators that no transform may bring in

  Verification report;  // of all that is settled

  Model& model() { return loaded.model; }
  // Makes `result` the model, and keeps the first one that it replaces as the original.
  void replace_model(Model result);
  // For a sample of the original: the inputs of the result.
  GivenSamples samples_of_result() const;
};

// One change to a model.
class Transform {
 public:
  virtual ~Transform() = default;

  // Whether it trades precision for size or speed. What came before is then verified first, and exactly.
  virtual bool is_lossy() const { return false; }
  virtual void apply(Job& job) = 0;
  // After a failed verification: whether it changed the model, so that another may pass.
  virtual bool amend(Job& /*job*/, const Verification& /*failed*/) { return false; }
  // After the last failure: its own part in that, with what would work.
  virtual std::optional<Problem> blame(Job& /*job*/, const Problem& /*failure*/) { return std::nullopt; }
  // After all has held.
  virtual void describe(Job& /*job*/, RewriteReport& /*report*/) {}
};

using Transforms = std::vector<std::unique_ptr<Transform>>;

}  // namespace nnferry
