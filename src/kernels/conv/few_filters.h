#pragma once

#include <cstdint>

#include "kernels/conv/convolution.h"

// Convolutions whose groups have too few filters to fill a vector. In a layout by filter, vectors run along
// a line of taps instead, with all of its channels, which must be at least a vector and at most kBlockDepth
// floats long.
namespace nnferry::kernels {

constexpr int kPanelFilters = 4;

PackedLayout layout_by_filter(int64_t filters, int64_t channels, int64_t taps);

// The layout by filter or the usual one, for a window of `lines` by `line_taps`. `adjacent` says whether the
// input under a line of taps lies side by side.
PackedLayout cheapest_layout(int64_t filters, int64_t channels, int64_t lines, int64_t line_taps,
                             bool adjacent);

// What `convolve` does for a layout by filter, and for groups of one channel and one filter.
void convolve_few_filters(const Convolution& convolution, const float* input, const float* weights,
                          const Epilogue& epilogue, float* output, Range pixels, Range panels);

}  // namespace nnferry::kernels
