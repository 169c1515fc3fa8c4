#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/tensor.h"
#include "mxnet/checkpoint_files.h"

namespace nnferry::mxnet {

// The arrays of a checkpoint, by the name of their variable.
struct Weights {
  std::string path;  // empty if there is no file
  std::map<std::string, Tensor> arrays;
  // Why weights may be absent, and what would work.
  std::string remedy;

  const Tensor* find(const std::string& variable) const;
};

// Reads `params_path`, or if that is empty the last epoch beside the graph, if any. Adds a note on its
// choice.
Weights load_weights(const CheckpointFiles& files, const std::string& params_path,
                     std::vector<std::string>& notes);

}  // namespace nnferry::mxnet
