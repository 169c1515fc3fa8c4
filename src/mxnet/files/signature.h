#pragma once

#include <string>
#include <vector>

#include "mxnet/files/checkpoint_files.h"
#include "rewrite/input_choice.h"

namespace nnferry::mxnet {

// The input shapes that were saved for serving a model, each with a dynamic batch size.
struct Signature {
  std::string path;  // empty if there is no file
  std::vector<InputChoice> inputs;
};

// Reads SageMaker's model-shapes.json or the model server's signature.json from beside the graph. A file with
// another layout is ignored, with a note.
Signature load_signature(const CheckpointFiles& files, std::vector<std::string>& notes);

}  // namespace nnferry::mxnet
