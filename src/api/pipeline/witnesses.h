#pragma once

#include <optional>

#include "api/mxnet/mxnet_witness.h"
#include "api/pipeline/job.h"

namespace nnferry {

// What a job has from outside nnferry: recorded outputs, and real MXNet for a checkpoint that it reads.
class Witnesses {
 public:
  // Fails where the options name one that cannot serve.
  Witnesses(const Job& job, bool writes_onnx);

  bool empty() const { return !has_recording_ && !mxnet_; }
  // Compares the saved result with each, and adds the findings. A translation that none covers is a gap.
  void hear(const Job& job, const Model& saved, Verification& report);

  bool cover_translation() const { return cover_translation_; }
  bool have_objected() const { return remedy_.has_value(); }
  Remedy remedy() const { return remedy_.value_or(Remedy()); }

 private:
  bool has_recording_;
  std::optional<RealMxnet> mxnet_;
  bool cover_translation_ = false;
  std::optional<Remedy> remedy_;
};

}  // namespace nnferry
