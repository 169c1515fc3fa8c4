#pragma once

#include "api/pipeline/job.h"

namespace nnferry {

// Gives the job's model the IR version that the job asks for, if any. Fails if that cannot hold the model.
void apply_ir_version(Job& job);

}  // namespace nnferry
