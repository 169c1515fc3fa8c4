#pragma once

// What a Resize of version 11 or later does to each axis. Coordinates are in single precision, like the
// scales, since that decides which pixel is the nearest.

#include <optional>
#include <string>
#include <vector>

#include "opset/rewrite.h"

namespace nnferry::opset {

struct Stretch {
  int64_t axis;
  int64_t position;  // in 'scales' or 'sizes'
  Dim from;
  Dim to;
  std::optional<float> scale;  // absent where only a run can tell
  float crop_start = 0;
  float crop_end = 1;

  bool is_fixed() const { return scale && from.is_constant() && to.is_constant(); }
};

bool resizes_by_sizes(Rewrite& r);

// The axes that 'scales' or 'sizes' speak of, none negative.
Ints resized_axes(Rewrite& r);

// Leaves out the axes that stay as they are.
std::vector<Stretch> stretches_of(Rewrite& r);

// For mode nearest, the input's index for each of the output's. The stretch is fixed. Outside a crop, the
// index is the input's size.
Ints nearest_picks(const Stretch& stretch, const std::string& coordinates, const std::string& rounding);

// The node's result, from Gather and weights.
Term resized_by_gathering(Rewrite& r);

}  // namespace nnferry::opset
