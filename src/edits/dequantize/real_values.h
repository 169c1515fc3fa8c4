#pragma once

#include <unordered_map>
#include <vector>

#include "edits/dequantize/rounding_points.h"
#include "edits/dequantize/scaling.h"
#include "rewrite/builder.h"

namespace nnferry::edits {

bool is_integer_product(const Node& node);

// Builds the float32 values that quantized ones stand for. It goes back to where a value was quantized, and
// repeats the way from there in float, without the rounding. Requests must come in the order of the nodes.
class RealValues {
 public:
  // (quantized - zero point) * scale
  Value* of(Builder& b, Value* quantized, const Scaling& scaling) { return find(b, quantized, scaling, 0); }

  // Builds what a QuantizeLinear gives without rounding, if its scale is constant.
  void add_quantizer(Builder& b, const Node& node);
  // From now on, the first output of this DynamicQuantizeLinear stands for its input, with a scale of 1.
  void add_dynamic_quantizer(Builder& b, const Node& node);

  const RoundingPoints& rounding_points() const { return points_; }

 private:
  struct Unrounded {
    Value* real;
    Scaling scaling;
  };

  struct Known {
    const Graph* graph;
    Scaling scaling;
    Value* real;
  };

  Value* mark(Builder& b, Value* real, RoundingPoint point);
  Value* find(Builder& b, Value* quantized, const Scaling& scaling, int depth);
  // Null if the producer is none that it can go back through.
  Value* through_producer(Builder& b, Value* quantized, const Scaling& scaling, int depth);
  Value* through_movement(Builder& b, Value* quantized, const Scaling& scaling, int depth);
  Value* through_product(Builder& b, const Node& node, const Tensor& scale, int depth);

  std::unordered_map<const Value*, std::vector<Known>> known_;
  std::unordered_map<const Value*, Unrounded> unrounded_;  // by the output of a quantizer
  RoundingPoints points_;
};

}  // namespace nnferry::edits
