#pragma once

#include <string>

#include "ir/model.h"

namespace nnferry {

// Why the pipeline would refuse the result as invalid or different. Empty if it would not.
std::string fault_of_rewrite(Model& original, Model& result);

}  // namespace nnferry
