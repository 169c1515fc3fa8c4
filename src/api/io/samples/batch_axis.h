#pragma once

// Along which axis an array holds many samples of an input. A model does not declare its batch axis, so this
// goes by the input's shape, the names of its sizes and the nodes that read it.

#include <cstdint>
#include <optional>
#include <string>

#include "base/tensors/sizes.h"
#include "ir/graph.h"

namespace nnferry {

struct BatchAxis {
  enum class Evidence {
    kCertain,   // the model says so, or the array fits in no other way
    kLikely,    // the first axis is free, and nothing speaks against it
    kPossible,  // only if another input has as many rows, as for a list of lengths
  };

  int64_t axis = 0;
  int64_t rows = 0;  // the array's size along it
  int64_t step = 0;  // the rows that one sample must have, or 0 if the model takes any number
  Evidence evidence = Evidence::kCertain;
  bool is_extra = false;  // the input lacks this axis
  std::string name;       // of the free size, or empty
};

// How an array of some shape becomes values of an input.
struct ArrayFit {
  std::optional<BatchAxis> batch;  // absent: the array is one value
  bool lacks_batch_axis = false;   // that value needs an axis of size 1 in front
};

// Fails, saying what would fit, if neither the array nor its rows fit the input.
ArrayFit fit_array(const Ints& shape, const Port& input);

}  // namespace nnferry
