#pragma once

// The values that get a quantizer when the layers around them are quantized.

#include <optional>
#include <span>
#include <vector>

#include "lossy/quantize/layers.h"
#include "lossy/quantize/scheme.h"

namespace nnferry::lossy::quant {

// Layers and activations refer to each other by their positions.
struct Activation {
  const Value* value;
  int64_t channel_axis;
  int64_t channels;
  std::vector<size_t> readers;
  // The convolution whose result it is, if the scheme quantizes those. Then every use reads the rounded
  // value.
  std::optional<size_t> writer;
  // Nodes between layers, such as a residual Add, that compute in integers if they read the rounded value.
  std::vector<Use> integer_uses;
  // The activation that it only selects from, as MaxPool does. With the same parameters, it is not rounded
  // twice.
  std::optional<size_t> leader;
  // Beyond these, its users' results no longer change.
  float lowest_relevant = -INFINITY;
  float highest_relevant = INFINITY;
  // The activation that is added to it before a rectifier. What lies below minus that one gives zero anyway.
  std::optional<size_t> rectified_with;
};

// In the order in which they are computed.
std::vector<Activation> find_activations(const Graph& graph, std::span<const Layer> layers,
                                         const Scheme& scheme);

// Whether it is Relu, or Clip from zero to a constant, which a quantizer's saturation can stand for.
bool is_rectifier(const Node& node);

}  // namespace nnferry::lossy::quant
