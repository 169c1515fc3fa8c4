#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace nnferry {

inline constexpr int64_t kMaxUnpackedBytes = int64_t{8} << 30;

// The most bytes that this archive may unpack to, as a guard against decompression bombs. Real weights
// compress by less than 100 times, even if 99% are pruned. Zeros compress 1,000 times, so a fixed amount is
// added for them.
inline int64_t unpack_limit(std::string_view archive) {
  constexpr int64_t kAllowanceForZeros = 256 << 20;
  constexpr int64_t kMaxRatio = 100;
  return std::min(kAllowanceForZeros + kMaxRatio * std::ssize(archive), kMaxUnpackedBytes);
}

}  // namespace nnferry
