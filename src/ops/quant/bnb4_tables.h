#pragma once

// What the 16 values of the two 4-bit types of bitsandbytes stand for, as parts of a block's largest
// magnitude.

#include <array>

namespace nnferry {

using Bnb4Table = std::array<float, 16>;

inline constexpr Bnb4Table kFp4Table = {
    0.0F,  1.0F / 192,  2.0F / 3,  1.0F,  1.0F / 3,  0.5F,  1.0F / 6,  0.25F,
    -0.0F, -1.0F / 192, -2.0F / 3, -1.0F, -1.0F / 3, -0.5F, -1.0F / 6, -0.25F,
};

// Quantiles of the normal distribution.
inline constexpr Bnb4Table kNf4Table = {
    -1.0F,      -0.6961928F, -0.52507305F, -0.3949175F, -0.28444138F, -0.18477343F, -0.091050036F, 0.0F,
    0.0795803F, 0.1609302F,  0.2461123F,   0.33791524F, 0.44070983F,  0.562617F,    0.72295684F,   1.0F,
};

}  // namespace nnferry
