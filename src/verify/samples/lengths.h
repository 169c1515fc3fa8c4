#pragma once

// The sizes of free dimensions at which a model starts to compute something else: the length of a window, a
// chunk or a table, or the end of a Slice.

#include <string>
#include <vector>

#include "verify/samples/sizes.h"

namespace nnferry {

struct Length {
  std::vector<std::string> names;  // of the free dimensions that get it
  int64_t size = 0;
  bool is_disputed = false;  // it is telling for only one of two models
};

// Lengths on and beside the constants of the models, the most telling first. Their facts must be in terms of
// the free dimensions of `inputs`. `other` may be null.
std::vector<Length> telling_lengths(const Graph& inputs, const Model& model, const Model* other);

// Ways to change `sizes` to that length: alone, or along with the dimensions that may depend on it.
std::vector<FreeSizes> stretched(const FreeSizes& sizes, const Length& length);

}  // namespace nnferry
