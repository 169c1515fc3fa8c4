#pragma once

namespace nnferry {

// How the engine multiplies floats. Sums, norms, Softmax and all stored results are float32 either way.
enum class EnginePrecision { kFloat32, kBfloat16 };

}  // namespace nnferry
