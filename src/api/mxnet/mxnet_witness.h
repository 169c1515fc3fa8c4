#pragma once

#include <memory>
#include <string>

#include "api/io/model_file.h"
#include "verify/witness.h"

namespace nnferry {

class PythonChild;

// The MXNet of another Python, on its plain kernels. One process serves all samples.
class RealMxnet {
 public:
  // Fails with kBadInput if that Python has none.
  explicit RealMxnet(const std::string& python);

  // It serves until another is made. The checkpoint is read at the first sample, so a pipe needs a
  // `PipeCache`. Where MXNet refuses the checkpoint or a sample, the error has Code::kMxnetNotRun.
  Witness witness(const Source& checkpoint);

  // By a crash, or at its time limit.
  bool has_ended() const;

 private:
  std::shared_ptr<PythonChild> child_;
  std::string name_;
};

}  // namespace nnferry
