#pragma once

#include "edits/port_plan.h"
#include "ir/model.h"

namespace nnferry::edits {

// Adds the nodes between a port of the new form and the rest of the graph. The port keeps its name and its
// position. The facts must be set, and the opset must be 7 or later.
void edit_port(Model& model, const PortEdit& edit);

}  // namespace nnferry::edits
