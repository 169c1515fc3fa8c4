#pragma once

// Chooses the factors of a scale group and the ranges of its activations, by the error that they cause.

#include <span>
#include <vector>

#include "lossy/quantize/scale_groups.h"
#include "lossy/quantize/statistics/calibration.h"

namespace nnferry::lossy::quant {

struct ActivationGrid {
  float scale = 1;
  int zero_point = 0;  // in the scheme's type
};

// Sets the grids of the group's activations. Returns a factor for each channel, or none if all are 1.
std::vector<float> choose_grids(const ScaleGroup& group, const CalibrationJob& job,
                                const Statistics& statistics, std::span<ActivationGrid> grids);

}  // namespace nnferry::lossy::quant
