#pragma once

#include <vector>

#include "lossy/quantize/activation_grids.h"
#include "lossy/quantize/rounding.h"

namespace nnferry::lossy::quant {

// How each part of a model is quantized, if it is. None of it depends on which other parts are.
struct Recipe {
  Scheme scheme;
  std::vector<Layer> layers;
  std::vector<Activation> activations;
  std::vector<ScaleGroup> groups;

  std::vector<std::vector<float>> factors;  // of each group; empty if all are 1
  std::vector<ActivationGrid> grids;        // of each activation
  std::vector<RoundedWeights> weights;      // of each layer
  // Of each layer, in 8 bits, if the scheme has 4. That is nearly as exact as float, and much smaller.
  std::vector<RoundedWeights> wider_weights;
  std::vector<double> multiply_adds;  // of each layer, for a mean sample

  // Null if they stay in float.
  const RoundedWeights* weights_of(size_t layer, bool is_selected) const;
};

// Fills in the numbers of a recipe that has its structure.
void fit_recipe(Recipe& recipe, const CalibrationJob& job, const Statistics& statistics,
                runtime::ThreadPool& pool);

// What is quantized.
struct Selection {
  std::vector<bool> layers;
  std::vector<bool> activations;

  // The layers, and the activations that they need.
  static Selection of(const Recipe& recipe, std::vector<bool> layers);
};

}  // namespace nnferry::lossy::quant
