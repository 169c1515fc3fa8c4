// The processor's dot product of bytes. Highway includes this file once per target.
#if defined(NNFERRY_KERNELS_BYTE_DOT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NNFERRY_KERNELS_BYTE_DOT_INL_H
#undef NNFERRY_KERNELS_BYTE_DOT_INL_H
#else
#define NNFERRY_KERNELS_BYTE_DOT_INL_H
#endif

#include "kernels/simd/vector-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {

// Adds the four products of the bytes in each word to that word of `sum`, an int32. The bytes of `b` are
// signed. Those of `a` are unsigned on x86 and signed on Arm. Only for dot_products().bytes: Highway's
// targets do not include these instructions, so they are written in assembly.
#if HWY_TARGET == HWY_AVX3
HWY_INLINE Vector add_byte_dot(Vector sum, Vector a, Vector b) {
  asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
  return sum;
}
#elif HWY_TARGET == HWY_AVX2
HWY_INLINE Vector add_byte_dot(Vector sum, Vector a, Vector b) {
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
  return sum;
}
#elif HWY_TARGET == NNFERRY_NEON && HWY_ARCH_ARM_A64
// The assembler takes SDOT only if the whole file is for Armv8.2, so it is encoded from its registers'
// numbers.
asm(".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
    ".equ .Lnumber_of_v\\n, \\n\n"
    ".endr");
HWY_INLINE Vector add_byte_dot(Vector sum, Vector a, Vector b) {
  asm(".inst 0x4e809400 | (.Lnumber_of_%2 << 16) | (.Lnumber_of_%1 << 5) | .Lnumber_of_%0"
      : "+w"(sum.raw)
      : "w"(a.raw), "w"(b.raw));
  return sum;
}
#endif

#undef NNFERRY_HAS_BYTE_DOT
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2 || (HWY_TARGET == NNFERRY_NEON && HWY_ARCH_ARM_A64)
#define NNFERRY_HAS_BYTE_DOT 1
#else
#define NNFERRY_HAS_BYTE_DOT 0
#endif

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
