#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"
#include "ir/model.h"
#include "rewrite/input_choice.h"

namespace nnferry::mxnet {

// Translations are written at this opset, and then moved to the one that is wanted.
inline constexpr int kOpset = 23;
inline constexpr int kDefaultTargetOpset = 17;

struct ImportOptions {
  std::string params_path;  // empty: look beside the graph
  std::vector<InputChoice> inputs;
};

struct Imported {
  Model model;
  std::vector<std::string> notes;  // what the user should know: the weights file taken, the labels removed
  std::vector<std::string> labels;
};

// `symbol` holds the symbol JSON that was read from `path`.
Imported import_checkpoint(const Bytes& symbol, const std::string& path, const ImportOptions& options);

// The MXNet operators that have a translation, sorted and without their aliases.
std::vector<std::string> supported_operators();

}  // namespace nnferry::mxnet
