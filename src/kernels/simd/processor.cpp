#include "kernels/simd/processor.h"

#include "kernels/simd/targets.h"

#if HWY_ARCH_X86
#include <cpuid.h>
#elif HWY_ARCH_ARM_A64
#include <sys/auxv.h>
#endif

namespace nnferry::kernels {
namespace {

#if HWY_ARCH_X86
struct CpuidLeaf {
  unsigned a = 0;
  unsigned b = 0;
  unsigned c = 0;
  unsigned d = 0;

  CpuidLeaf(unsigned leaf, unsigned part) { __get_cpuid_count(leaf, part, &a, &b, &c, &d); }
};

constexpr unsigned kBasicFeatures = 1;
constexpr unsigned kExtendedFeatures = 7;

bool has_all(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

// The system must save the wider registers too.
bool has_vectors(VectorSet vectors) {
  constexpr unsigned kSavesAvx = 0x06;
  constexpr unsigned kSavesAvx512 = 0xe6;
  if (vectors == VectorSet::kPortable || vectors == VectorSet::kNeon) return vectors == VectorSet::kPortable;
  if (vectors == VectorSet::kSse4)
    return has_all(CpuidLeaf(kBasicFeatures, 0).c, bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT);
  if (!has_all(CpuidLeaf(kBasicFeatures, 0).c, bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C)) return false;
  unsigned saved = 0;
  asm("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  const unsigned features = CpuidLeaf(kExtendedFeatures, 0).b;
  if (!has_all(saved, kSavesAvx) || !has_all(features, bit_AVX2 | bit_BMI | bit_BMI2)) return false;
  return vectors == VectorSet::kAvx2 ||
         (has_all(saved, kSavesAvx512) &&
          has_all(features, bit_AVX512F | bit_AVX512VL | bit_AVX512DQ | bit_AVX512BW));
}

DotProducts dot_products_of(VectorSet vectors) {
  const CpuidLeaf first(kExtendedFeatures, 0);
  const CpuidLeaf second(kExtendedFeatures, 1);
  if (vectors == VectorSet::kAvx512)
    return {has_all(first.c, bit_AVX512VNNI), has_all(second.a, bit_AVX512BF16)};
  return {.bytes = vectors == VectorSet::kAvx2 && has_all(second.a, bit_AVXVNNI)};
}
#elif HWY_ARCH_ARM_A64
bool has_vectors(VectorSet vectors) { return vectors == VectorSet::kPortable || vectors == VectorSet::kNeon; }

DotProducts dot_products_of(VectorSet vectors) {
  return {.bytes = vectors == VectorSet::kNeon && (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0};
}
#else
bool has_vectors(VectorSet vectors) { return vectors == VectorSet::kPortable; }
DotProducts dot_products_of(VectorSet /*vectors*/) { return {}; }
#endif

}  // namespace

bool is_built_in(VectorSet vectors) { return (HWY_TARGETS & highway_target(vectors)) != 0; }

bool can_run(Processor processor) {
  if (!is_built_in(processor.vectors) || !has_vectors(processor.vectors)) return false;
  const DotProducts present = dot_products_of(processor.vectors);
  return (present.bytes || !processor.dots.bytes) && (present.bfloat16 || !processor.dots.bfloat16);
}

Processor with_dot_products(VectorSet vectors) { return {vectors, dot_products_of(vectors)}; }

// Zen 3 and later. Intel's cores add on the ports that multiply, and Zen 2 cannot issue enough instructions.
bool has_spare_adders([[maybe_unused]] VectorSet vectors) {
#if HWY_ARCH_X86
  constexpr unsigned kFamilyOfZen3 = 0x19;
  const unsigned version = CpuidLeaf(kBasicFeatures, 0).a;
  const unsigned family = (version >> 8 & 0xF) + (version >> 20 & 0xFF);
  return vectors >= VectorSet::kAvx2 && CpuidLeaf(0, 0).b == signature_AMD_ebx && family >= kFamilyOfZen3;
#else
  return false;
#endif
}

TileShape tile_shape() { return tile_shape_of(planned_processor().vectors); }

}  // namespace nnferry::kernels
