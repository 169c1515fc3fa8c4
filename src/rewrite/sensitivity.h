#pragma once

#include "ir/value.h"

namespace nnferry {

// How much a rounding error in a value can matter, judged by the next few nodes. In rising order.
enum class Sensitivity {
  kLow,        // it only feeds further layers
  kOutput,     // it reaches an output before any layer
  kPole,       // it reaches a divisor, a root or a logarithm, which amplify errors near zero
  kThreshold,  // it reaches a jump, such as a Floor in a size computation
};

Sensitivity sensitivity_of(const Value* value);

}  // namespace nnferry
