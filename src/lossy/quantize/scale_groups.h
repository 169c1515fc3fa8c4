#pragma once

// Where the channels of activations can be rescaled without changing the model's results. One step size must
// serve all channels of a tensor, so narrow channels lose most of their bits unless they are widened first.

#include <span>
#include <vector>

#include "lossy/quantize/activations.h"
#include "verify/outputs/dataflow.h"

namespace nnferry::lossy::quant {

// Activations whose channels are divided by the same factors, by which their readers' weights are multiplied.
struct ScaleGroup {
  enum class Method {
    kNone,
    kFolded,      // into the weights before: equalization across layers
    kMultiplied,  // by a Mul before the quantizer: SmoothQuant
  };

  Method method = Method::kNone;
  std::vector<size_t> activations;
  std::vector<size_t> readers;
  std::vector<size_t> writers;
  std::vector<const Node*> normalizations;  // whose scale and bias take the factors, as the writers do
  // The upper bound of a Clip inside. No factor exceeds 1, so the quantizer saturates before the Clip would
  // have.
  float ceiling = INFINITY;
};

// Each activation is in one group. The values in `fixed` keep their scale.
std::vector<ScaleGroup> find_scale_groups(std::span<const Layer> layers,
                                          std::span<const Activation> activations, const ValueSet& fixed);

}  // namespace nnferry::lossy::quant
