#pragma once

#include <optional>

#include "lossy/quantize/layer_search.h"

namespace nnferry::lossy::quant {

// Calibrates on construction. The model must have its facts, sorted nodes and no functions, and outlive this.
class Quantizer {
 public:
  Quantizer(const Model& model, const Scheme& scheme, const GivenSamples& samples, SampleSplit split,
            Demands demands, int threads);

  SearchResult search(bool measures_layers) {
    return select_layers(model_, recipe_, split_, *judge_, measures_layers);
  }
  Model write(const Selection& selection) const;

  const Recipe& recipe() const { return recipe_; }
  const std::vector<SkippedLayer>& skipped() const { return skipped_; }
  const MeasuredValues& measured() const { return measured_; }
  const SampleSplit& split() const { return split_; }
  Judge& judge() { return *judge_; }

 private:
  void find_structure();

  const Model& model_;
  SampleSplit split_;
  Recipe recipe_;
  std::vector<SkippedLayer> skipped_;
  MeasuredValues measured_;
  std::optional<Judge> judge_;
};

}  // namespace nnferry::lossy::quant
