#pragma once

#include <algorithm>
#include <cstdint>
#include <string_view>

namespace nnferry {

inline constexpr int64_t kMaxUnpackedBytes = int64_t{8} << 30;

// What the members of this archive may take together once decompressed. Weights shrink by less than
// 100 times even with 99 in 100 pruned. Zeros shrink by 1,000 times, so they get an allowance.
inline int64_t unpack_limit(std::string_view archive) {
  constexpr int64_t kAllowanceForZeros = 256 << 20;
  constexpr int64_t kMaxRatio = 100;
  return std::min(kAllowanceForZeros + kMaxRatio * std::ssize(archive), kMaxUnpackedBytes);
}

}  // namespace nnferry
