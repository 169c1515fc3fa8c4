#pragma once

#include <unordered_map>
#include <vector>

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

  // From now on, this output of a DynamicQuantizeLinear stands for its input, with a scale of 1.
  void take_as_unscaled(const Value* quantized, Value* real) { unscaled_[quantized] = real; }

 private:
  struct Known {
    const Graph* graph;
    Scaling scaling;
    Value* real;
  };

  Value* find(Builder& b, Value* quantized, const Scaling& scaling, int depth);
  // Null if the producer is none that it can go back through.
  Value* through_producer(Builder& b, Value* quantized, const Scaling& scaling, int depth);
  Value* through_movement(Builder& b, Value* quantized, const Scaling& scaling, int depth);
  Value* through_product(Builder& b, const Node& node, const Tensor& scale, int depth);

  std::unordered_map<const Value*, std::vector<Known>> known_;
  std::unordered_map<const Value*, Value*> unscaled_;
};

}  // namespace nnferry::edits
