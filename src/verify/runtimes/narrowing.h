#pragma once

// Finds the few nodes of a model on which a real runtime fails.

#include <optional>

#include "verify/runtimes/piece_runner.h"

namespace nnferry {

struct FailingPiece {
  NodeList nodes;  // in topological order; the failure appears with the last
  RuntimeFailure failure;
};

// A piece that fails in the way that the whole model did, after a number of runs that grows with the
// logarithm of the model's size. Nothing if no piece does, so that the runtime computes the model rightly.
std::optional<FailingPiece> narrow_down(PieceRunner& runner, RuntimeRun::Ending ending);

}  // namespace nnferry
