#pragma once

#include <cstddef>

namespace nnferry::embedding {

// The inputs of com.microsoft's EmbedLayerNormalization, for its reference kernel and its tuned one.
enum Input : size_t { kIds, kSegmentIds, kWords, kPositions, kSegments, kGamma, kBeta, kMask, kPositionIds };

}  // namespace nnferry::embedding
