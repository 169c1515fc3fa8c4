#pragma once

#include "ir/value.h"

namespace nnferry {

// How much the last digits of a value can matter, judged by the nodes that soon follow it. In rising order.
enum class Exposure {
  kHidden,     // it only feeds further layers
  kOutput,     // it reaches an output before any layer
  kPole,       // it reaches a divisor, a root or a logarithm, where the digits of a number near zero count
  kThreshold,  // one bit can become a whole step, as where sizes are computed in floats
};

Exposure exposure_of(const Value* value);

}  // namespace nnferry
