#pragma once

#include <span>
#include <string>
#include <vector>

#include "ir/model.h"

namespace nnferry {

// Makes the named values, or those of the named nodes, the model's outputs, and erases all that they do not
// need. Returns the names of the inputs that went.
std::vector<std::string> choose_outputs(Model& model, std::span<const std::string> names);

}  // namespace nnferry
