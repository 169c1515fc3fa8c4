#pragma once

// Finds the sizes of free dimensions at which a model's behaviour changes: the length of a window, a chunk or
// a table, or the end of a Slice.

#include <string>
#include <vector>

#include "verify/samples/sizes.h"

namespace nnferry {

struct Length {
  std::vector<std::string> names;  // of the free dimensions that get it
  int64_t size = 0;
  bool is_in_one_model = false;  // only one of the two models has this boundary
};

// Lengths at and next to the models' boundaries, the most useful first. The models' facts must be in terms of
// the free dimensions of `inputs`. `other` may be null.
std::vector<Length> boundary_lengths(const Graph& inputs, const Model& model, const Model* other);

// Ways to change `sizes` to that length: alone, or along with the dimensions that may depend on it.
std::vector<FreeSizes> stretched(const FreeSizes& sizes, const Length& length);

}  // namespace nnferry
