#pragma once

// One pass of the float model over the samples, which gathers all that quantizing needs of them.

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "lossy/fidelity/judge.h"
#include "lossy/quantize/activations.h"
#include "lossy/quantize/statistics/channel_histograms.h"
#include "lossy/quantize/statistics/input_moments.h"
#include "lossy/quantize/statistics/sample_split.h"
#include "runtime/thread_pool.h"

namespace nnferry::lossy::quant {

// Of two halves of the samples, so that what is fitted to one can be tried on the other.
using Folds = std::array<ChannelHistograms, 2>;

struct Statistics {
  std::vector<std::optional<Folds>> histograms;        // of each activation that has no leader
  std::vector<std::shared_ptr<InputMoments>> moments;  // of each layer but the tables
};

struct CalibrationJob {
  const Model& model;
  const Scheme& scheme;
  std::span<const Layer> layers;
  std::span<const Activation> activations;
  const MeasuredValues& measured;
  const GivenSamples& samples;
  const SampleSplit& split;
};

// The judge learns the outputs of all samples. The held-out ones leave no trace in the statistics.
Statistics gather_statistics(const CalibrationJob& job, Judge& judge, runtime::ThreadPool& pool);

}  // namespace nnferry::lossy::quant
