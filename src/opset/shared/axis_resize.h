#pragma once

// What a Resize of version 11 or later does to one axis. Coordinates are computed in single precision, like
// the scales, because rounding decides which pixel is nearest.

#include <optional>
#include <string>
#include <vector>

#include "opset/rewrite.h"

namespace nnferry::opset {

struct AxisResize {
  int64_t axis;
  int64_t position;  // its index in 'scales' or 'sizes'
  Dim from;
  Dim to;
  std::optional<float> scale;  // absent if only known at run time
  float crop_start = 0;
  float crop_end = 1;

  bool is_fixed() const { return scale && from.is_constant() && to.is_constant(); }
};

bool resizes_by_sizes(Rewrite& r);

// The axes that 'scales' or 'sizes' refer to, counted from the front.
Ints resized_axes(Rewrite& r);

// Leaves out the axes that stay as they are.
std::vector<AxisResize> axis_resizes(Rewrite& r);

// For nearest mode with fixed sizes, the input index of each output index. Outside the crop region, the index
// is the input's size.
Ints nearest_input_indices(const AxisResize& along, const std::string& coordinates,
                           const std::string& rounding);

// The node's result, computed with Gather and weighted sums.
Term resized_by_gathering(Rewrite& r);

}  // namespace nnferry::opset
