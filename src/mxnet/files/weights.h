#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/tensors/tensor.h"
#include "mxnet/files/checkpoint_files.h"

namespace nnferry::mxnet {

// The arrays of a checkpoint, by the name of their variable.
struct Weights {
  std::string path;  // empty if there is no file
  Bytes file;
  std::map<std::string, Tensor> arrays;
  // For the error about a missing weight: the likely cause and what to do.
  std::string remedy;

  const Tensor* find(const std::string& variable) const;
};

// The epoch in a weights file's name. PREFIX.params counts as epoch -1. MXNet writes at least four digits, so
// "resnet-50.params" is not an epoch of "resnet".
std::optional<int64_t> epoch_of(std::string_view name, const std::string& prefix);

// Reads `params_path`, or if that is empty the last epoch beside the graph, if any. Adds a note on its
// choice.
Weights load_weights(const CheckpointFiles& files, const std::string& params_path,
                     std::vector<std::string>& notes);

}  // namespace nnferry::mxnet
