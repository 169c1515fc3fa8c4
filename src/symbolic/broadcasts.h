#pragma once

#include <vector>

#include "symbolic/dim.h"

namespace nnferry {

// The sizes that were broadcast to give `dim`, none of them a broadcast itself. Just `dim` if it is none.
std::vector<Dim> broadcast_operands(const Dim& dim);

}  // namespace nnferry
