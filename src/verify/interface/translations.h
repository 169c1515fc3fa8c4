#pragma once

// The edits of an interface as plain loops over tensors. They share no code with the operators that a model
// runs.

#include <string>

#include "edits/port_plan.h"
#include "verify/interface/interface_change.h"

namespace nnferry {

// For an input or output of another type, layout or scale.
PortChange change_of(const edits::PortEdit& edit);

// For an input that always has this value.
PortChange frozen_input(const std::string& name, const Tensor& value);

}  // namespace nnferry
