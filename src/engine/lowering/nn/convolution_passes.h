#pragma once

#include <optional>
#include <vector>

#include "ops/nn/window.h"
#include "runtime/steps/conv/image_convolution.h"

namespace nnferry::engine {

inline constexpr int64_t kMaxSpatialAxes = 3;

using Passes = std::vector<runtime::ConvolveImage::Pass>;

// The sizes of a convolution that follow from its weights.
struct FilterSizes {
  int64_t groups;
  int64_t filters;   // in each group
  int64_t channels;  // in each group
  int64_t taps;
  bool is_depthwise = false;

  // Groups of one channel and one filter become one depthwise group, which fills the vectors.
  FilterSizes joined() const {
    return groups > 1 && filters == 1 && channels == 1 ? FilterSizes{1, groups, 1, taps, true} : *this;
  }
};

Passes forward_passes(const FilterSizes& sizes, int64_t images, const WindowAxes& axes);

// The outputs of a transposed convolution that are a stride apart form a phase. They use the same taps, so
// each phase is a plain convolution. `axes` are those of the forward window. Every phase has its pass, and
// its place in the packed weights, whatever the sizes and pads.
Passes transposed_passes(const FilterSizes& sizes, int64_t images, const WindowAxes& axes);

}  // namespace nnferry::engine
