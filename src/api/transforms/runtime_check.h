#pragma once

#include <memory>

#include "api/pipeline/job.h"

namespace nnferry {

class Legalizer;

// Runs each saved result in the target's real runtime, in the Python of the options. Where that fails, it
// finds the nodes at fault and has the legalizer write them in another form.
std::unique_ptr<Transform> verify_in_runtime(std::shared_ptr<Legalizer> legalizer);

}  // namespace nnferry
