#pragma once

#include <memory>
#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/options.h"
#include "ir/model.h"
#include "mxnet/import.h"
#include "rewrite/input_choice.h"
#include "rewrite/narrow_inputs.h"
#include "verify/mxnet/checkpoint.h"

namespace nnferry {

enum class Format { kOnnx, kOnnxText, kMxnet };

std::string_view name_of(Format format);

// A model as the user names it.
struct Source {
  std::string path;
  std::string params_path;  // MXNet weights, where they do not lie beside the graph
  std::vector<InputChoice> inputs;
  std::vector<std::string> outputs;          // inner layers to end the model at
  Option outputs_option = Option::kOutputs;  // the option to name if they are not found
  bool moves_translation = true;             // whether a translated checkpoint is moved to the default opset
  FixedSizes fixed_sizes = FixedSizes::kRefuse;  // only a pipeline can change them
  // Either of these replaces `path`. The model then has no folder in which to look for other files.
  Bytes contents;
  std::shared_ptr<const Model> model;  // cloned, and never changed
  bool is_translation = false;         // whether `model` began as a checkpoint
  bool allows_newer_opset = false;     // than nnferry knows; for commands that only inspect
  std::string data_folder;             // where the external data lies, if not beside the file
};

struct LoadedModel {
  Model model;
  Format format;
  std::vector<std::string> notes;
  std::vector<std::string> labels;       // inputs that are gone: only training or other outputs read them
  std::vector<SizeChange> size_changes;  // asked for, but not made yet
  bool is_translation = false;           // from MXNet, now or earlier, and not compared with MXNet
};

// The gap to report for a translation that was not compared with MXNet.
Problem translation_not_verified();

// Detects the format from the file's content. An MXNet checkpoint, also in a folder or an archive, is
// translated; `fallback_inputs` give it the shapes that `source` does not set.
LoadedModel load_model(const Source& source, const std::vector<InputChoice>& fallback_inputs = {});

// Whether `load_model` would translate it. It looks only at the file's first bytes.
bool is_checkpoint(const Source& source);

// The MXNet checkpoint that `source` names, for running it in MXNet. Nothing is read yet.
Checkpoint checkpoint_of(const Source& source);

}  // namespace nnferry
