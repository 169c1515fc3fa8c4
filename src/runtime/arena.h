#pragma once

#include "runtime/plan.h"

namespace nnferry::runtime {

// Sets the offsets of the plan's buffers and the size of its arena. A buffer lives from the first to the last
// step that names it; buffers that never live together share memory, and a result may overwrite its addend.
// Each buffer starts on a cache line, and none may be empty.
void lay_out_arena(Plan& plan);

}  // namespace nnferry::runtime
