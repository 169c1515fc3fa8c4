#pragma once

// Chooses Highway's targets, so it comes before any header of Highway. Each target compiles every kernel
// again, and the kernels keep arrays of vectors, which SVE and RVV do not allow. The sources of a compiled
// model name the one that they need.
#ifndef NNFERRY_TARGETS
#define NNFERRY_TARGETS (HWY_AVX3 | HWY_AVX2 | HWY_SSE4 | NNFERRY_NEON)
#endif
// In newer versions of Highway, HWY_NEON needs AES, which a Raspberry Pi 4 lacks and no kernel uses.
#define NNFERRY_NEON (HWY_NEON_WITHOUT_AES != 0 ? HWY_NEON_WITHOUT_AES : HWY_NEON)
#define HWY_DISABLED_TARGETS (~(NNFERRY_TARGETS | HWY_EMU128 | HWY_SCALAR))

#include <hwy/detect_targets.h>

#ifdef HWY_NEON_WITHOUT_AES
#define NNFERRY_CHOOSE_NEON HWY_CHOOSE_NEON_WITHOUT_AES
#else
#define HWY_NEON_WITHOUT_AES 0
#define NNFERRY_CHOOSE_NEON HWY_CHOOSE_NEON
#endif

#include <hwy/targets.h>

#include <initializer_list>
#include <type_traits>

#include "kernels/simd/gates.h"
#include "kernels/simd/processor.h"

// The function's version for the running processor. Highway's own tables would tie all versions together.
#define NNFERRY_DISPATCH(function)                                                    \
  version_for_processor<HWY_CHOOSE_FALLBACK(function), NNFERRY_CHOOSE_NEON(function), \
                        HWY_CHOOSE_SSE4(function), HWY_CHOOSE_AVX2(function), HWY_CHOOSE_AVX3(function)>()

namespace nnferry::kernels {

constexpr int64_t highway_target(VectorSet vectors) {
  if (vectors == VectorSet::kAvx512) return HWY_AVX3;
  if (vectors == VectorSet::kAvx2) return HWY_AVX2;
  if (vectors == VectorSet::kSse4) return HWY_SSE4;
  if (vectors == VectorSet::kNeon) return NNFERRY_NEON;
  return (HWY_TARGETS & HWY_EMU128) != 0 ? HWY_EMU128 : HWY_SCALAR;
}

constexpr VectorSet vector_set_of(int64_t target) {
  for (const VectorSet vectors : {VectorSet::kNeon, VectorSet::kSse4, VectorSet::kAvx2, VectorSet::kAvx512}) {
    if (highway_target(vectors) == target) return vectors;
  }
  return VectorSet::kPortable;
}

// The sums, a row of weights and one input must fit the 32 registers of AVX-512 and NEON, or the 16 of
// others.
constexpr TileShape tile_shape_of(VectorSet vectors) {
  if (vectors == VectorSet::kAvx512) return {6, 64, 16};
  if (vectors == VectorSet::kAvx2) return {6, 16, 8};
  if (vectors == VectorSet::kNeon) return {6, 16, 4};
  return highway_target(vectors) == HWY_SCALAR ? TileShape{6, 2, 1} : TileShape{6, 8, 4};
}

// A version that was not compiled is nullptr.
template <auto kPortable, auto kNeon, auto kSse4, auto kAvx2, auto kAvx512>
static auto version_for_processor() {
  [[maybe_unused]] const VectorSet vectors = running_processor().vectors;
  if constexpr (!std::is_null_pointer_v<decltype(kAvx512)>) {
    if (vectors == VectorSet::kAvx512) return behind_gate<LinkGate::kAvx512, kAvx512>();
  }
  if constexpr (!std::is_null_pointer_v<decltype(kAvx2)>) {
    if (vectors == VectorSet::kAvx2) return behind_gate<LinkGate::kAvx2, kAvx2>();
  }
  if constexpr (!std::is_null_pointer_v<decltype(kSse4)>) {
    if (vectors == VectorSet::kSse4) return behind_gate<LinkGate::kSse4, kSse4>();
  }
  if constexpr (!std::is_null_pointer_v<decltype(kNeon)>) {
    if (vectors == VectorSet::kNeon) return behind_gate<LinkGate::kNeon, kNeon>();
  }
  return behind_gate<LinkGate::kPortable, kPortable>();
}

}  // namespace nnferry::kernels
