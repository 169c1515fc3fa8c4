#pragma once

#include <functional>
#include <memory>

#include "api/pipeline/job.h"

namespace nnferry {

// Where a pipeline's result goes, and in which format.
class Destination {
 public:
  // Verifies the model that a reader of the new files gets.
  using Check = std::function<Verification(Model& saved)>;

  virtual ~Destination() = default;

  virtual bool is_onnx() const { return true; }
  // Writes the job's model, unless the verification of what was written fails. Returns that verification.
  virtual Verification save(Job& job, const Check& check, RewriteReport& report) = 0;
};

// An .onnx or .onnxtxt file, or none. Fails on an output that would replace a file that the job reads.
std::unique_ptr<Destination> onnx_destination(const Source& source, const RewriteOptions& options);

}  // namespace nnferry
