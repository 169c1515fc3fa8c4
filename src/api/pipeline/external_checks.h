#pragma once

#include <optional>

#include "api/pipeline/job.h"
#include "verify/mxnet/real_mxnet.h"

namespace nnferry {

// Compares a job's result with references from outside nnferry: recorded outputs, and real MXNet if the job
// reads a checkpoint.
class ExternalChecks {
 public:
  // Fails if --python is given but cannot be used.
  ExternalChecks(const Job& job, bool writes_onnx);

  bool empty() const { return !has_recording_ && !mxnet_; }
  // Compares the saved result with each reference, and adds the findings. A translation without any reference
  // is reported as a gap.
  void run(const Job& job, const Model& saved, Verification& report);

  bool cover_translation() const { return cover_translation_; }
  bool have_failed() const { return remedy_.has_value(); }
  Remedy remedy() const { return remedy_.value_or(Remedy()); }

 private:
  bool has_recording_;
  std::optional<RealMxnet> mxnet_;
  bool cover_translation_ = false;
  std::optional<Remedy> remedy_;
};

}  // namespace nnferry
