#pragma once

#include "engine/lowering/quant/integer_layer.h"

namespace nnferry::engine {

// The product of QAttention's input and weights, with its bias.
class QuantizedProjection {
 public:
  static OrDecline<QuantizedProjection> of(const Node& node, const Constants& constants);

  std::optional<Decline> check(const StageBuilder& stage) const;
  // Adds the step that writes the floats to `result`. `check` must have passed.
  void add_step(StageBuilder& stage, runtime::Slot result) const;

 private:
  QuantizedProjection(const Node& node, IntegerLayer layer) : node_(&node), layer_(std::move(layer)) {}

  const Node* node_;
  IntegerLayer layer_;
};

}  // namespace nnferry::engine
