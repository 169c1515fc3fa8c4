#pragma once

#include <functional>

#include "mxnet/import.h"

namespace nnferry {

// An MXNet checkpoint to verify, and how to import it.
struct Checkpoint {
  std::function<mxnet::CheckpointFiles()> open;  // called only once the files are needed
  mxnet::ImportOptions options;
};

}  // namespace nnferry
