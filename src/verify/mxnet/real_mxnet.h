#pragma once

#include <memory>
#include <string>

#include "verify/external_reference.h"
#include "verify/mxnet/checkpoint.h"

namespace nnferry {

class PythonChild;

// Runs checkpoints in the MXNet of another Python, on its plain kernels. One process serves all samples.
class RealMxnet {
 public:
  // Fails with kBadInput if that Python cannot import MXNet.
  explicit RealMxnet(const std::string& python);

  // The result is valid until the next call. The checkpoint is read at the first sample, so a pipe needs a
  // `PipeCache`. If MXNet refuses the checkpoint or a sample, the error has Code::kMxnetNotRun.
  ExternalReference reference(const Checkpoint& checkpoint);

  // Whether the process has crashed or reached its time limit.
  bool has_ended() const;

 private:
  std::shared_ptr<PythonChild> child_;
  std::string name_;
};

}  // namespace nnferry
