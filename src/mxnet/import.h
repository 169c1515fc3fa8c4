#pragma once

#include <string>
#include <vector>

#include "base/options.h"
#include "ir/model.h"
#include "mxnet/files/checkpoint_files.h"
#include "rewrite/input_choice.h"

namespace nnferry::mxnet {

// Translations are written at this opset, and then moved to the one that is wanted.
inline constexpr int kOpset = 23;
inline constexpr int kDefaultTargetOpset = 17;

struct ImportOptions {
  std::string params_path;  // empty: look beside the graph
  std::vector<InputChoice> inputs;
  // Shapes taken from given arrays or from another model's inputs, used where `inputs` gives no shape. Those
  // without a name are matched by position.
  std::vector<InputChoice> shapes_at_hand;
  std::vector<std::string> outputs;          // inner layers; empty: the graph's own outputs
  Option outputs_option = Option::kOutputs;  // the option to name in the error if one is not found
};

struct Imported {
  Model model;
  std::vector<std::string> notes;   // what the user should know: the weights file taken, the labels removed
  std::vector<std::string> labels;  // and the other variables that the outputs do not need
};

Imported import_checkpoint(const CheckpointFiles& files, const ImportOptions& options);

// The MXNet operators that have a translation, sorted and without their aliases.
std::vector<std::string> supported_operators();

}  // namespace nnferry::mxnet
