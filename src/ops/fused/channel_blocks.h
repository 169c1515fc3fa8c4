#pragma once

#include <cstdint>
#include <string_view>

namespace nnferry {

// The operators of this domain hold images as [N, C / block, H, W, block], under the shape [N, C, H, W].
inline constexpr std::string_view kBlockedDomain = "com.microsoft.nchwc";

// A model does not state its block size. ONNX Runtime takes that of the processor it runs on, and so does
// nnferry.
int64_t channels_per_block();

}  // namespace nnferry
