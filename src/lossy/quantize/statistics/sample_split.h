#pragma once

#include <cstddef>
#include <vector>

#include "verify/samples/sample_loop.h"

namespace nnferry::lossy::quant {

// The search for the layers to leave in float runs at most so many of the first calibration samples.
inline constexpr size_t kMostSearchSamples = 32;

// Both lists are shuffled, since folders are often sorted by class.
struct SampleSplit {
  std::vector<size_t> calibration;
  std::vector<size_t> held_out;
  size_t repeats = 0;  // samples that were left out for being copies of others
};

// Fails if there are too few different samples.
SampleSplit split_samples(const GivenSamples& samples);

}  // namespace nnferry::lossy::quant
