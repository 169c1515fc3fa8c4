#pragma once

// Repairs of what exporters and editing scripts write, ONNX Runtime runs, and the standard forbids.

#include <string>
#include <vector>

#include "ir/model.h"

namespace nnferry::simplify {

inline constexpr const char* kRenewedShapesNote = "dropped or renewed the declared shapes that did not hold";

// Changes no node's inputs or operator, and so no result. Returns a note for each kind of repair.
std::vector<std::string> repair_form(Model& model);

// PyTorch's TorchScript exporter gives STFT a signal of rank 2. The facts must be set.
bool lacks_signal_axis(const Node& node);
void add_signal_axis(const Model& model, Node& node);

}  // namespace nnferry::simplify
