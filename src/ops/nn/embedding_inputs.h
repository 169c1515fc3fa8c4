#pragma once

#include <cstddef>

namespace nnferry::embedding {

// The inputs of com.microsoft's EmbedLayerNormalization, shared by its reference kernel and the engine.
enum Input : size_t { kIds, kSegmentIds, kWords, kPositions, kSegments, kGamma, kBeta, kMask, kPositionIds };

}  // namespace nnferry::embedding
