#pragma once

#include <string_view>

namespace nnferry {

// How the engine multiplies floats. Sums, norms, Softmax and all stored results are float32 either way.
enum class EnginePrecision { kFloat32, kBfloat16 };

inline std::string_view name_of(EnginePrecision precision) {
  return precision == EnginePrecision::kFloat32 ? "f32" : "bf16";
}

inline constexpr const char* kNoBfloat16 =
    "bf16 needs a processor with AVX-512 BF16, so the model runs in float32";

}  // namespace nnferry
