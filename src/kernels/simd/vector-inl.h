// Vector helpers and the epilogue, shared by all kernels. Highway includes this file once per target.
#if defined(NNFERRY_KERNELS_VECTOR_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NNFERRY_KERNELS_VECTOR_INL_H
#undef NNFERRY_KERNELS_VECTOR_INL_H
#else
#define NNFERRY_KERNELS_VECTOR_INL_H
#endif

#include <hwy/highway.h>

#include "kernels/elementwise/elementwise.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Floats = hn::ScalableTag<float>;
using Vector = hn::Vec<Floats>;
constexpr Floats kFloats;
constexpr int64_t kLanes = hn::MaxLanes(kFloats);

// Highway would copy lane by lane on AVX2 too, though its masked moves touch no other memory.
constexpr bool kHasMaskedMoves = !HWY_MEM_OPS_MIGHT_FAULT || (HWY_TARGET == HWY_AVX2 && !HWY_IS_ASAN);

// Loads `count` floats, at most kLanes, and touches no memory beyond them.
HWY_INLINE Vector load_first(const float* from, int64_t count) {
  if constexpr (kHasMaskedMoves) return hn::MaskedLoad(hn::FirstN(kFloats, count), kFloats, from);
  float lanes[kLanes] = {};
  hn::SafeCopyN(count, kFloats, from, lanes);
  return hn::LoadU(kFloats, lanes);
}

// The same, for a count that is mostly kLanes.
HWY_INLINE Vector load(const float* from, int64_t count) {
  return count == kLanes ? hn::LoadU(kFloats, from) : load_first(from, count);
}

HWY_INLINE void store(Vector value, float* to, int64_t count) {
  if (count == kLanes) return hn::StoreU(value, kFloats, to);
  if constexpr (kHasMaskedMoves) return hn::BlendedStore(value, hn::FirstN(kFloats, count), kFloats, to);
  float lanes[kLanes];
  hn::StoreU(value, kFloats, lanes);
  hn::SafeCopyN(count, kFloats, lanes, to);
}

// Calls work(first, count) for each vector, with a constant count for the whole ones.
template <class Work>
HWY_INLINE void for_each_vector(int64_t size, const Work& work) {
  int64_t first = 0;
  for (; first + kLanes <= size; first += kLanes) work(first, kLanes);
  if (first < size) work(first, size - first);
}

HWY_INLINE bool inside(int64_t position, int64_t size) {
  return static_cast<uint64_t>(position) < static_cast<uint64_t>(size);
}

// A part of a matrix on its way through the epilogue.
struct Block {
  const float* input;
  int64_t input_stride;
  float* output;
  int64_t output_stride;
  int64_t rows;
  int64_t channels;
};

// Both keep a NaN in `x`, which Min and Max do only on some instruction sets.
HWY_INLINE Vector raised_to(Vector x, Vector low) {
  return HWY_TARGET <= HWY_SSSE3 ? hn::Max(low, x) : hn::IfThenElse(hn::Lt(x, low), low, x);
}
HWY_INLINE Vector lowered_to(Vector x, Vector high) {
  return HWY_TARGET <= HWY_SSSE3 ? hn::Min(high, x) : hn::IfThenElse(hn::Gt(x, high), high, x);
}

template <Activation::Kind kKind>
HWY_INLINE Vector activate(Vector x, const Epilogue& epilogue, int64_t channel, int64_t count) {
  if constexpr (kKind == Activation::Kind::kClip) {
    const Vector low = hn::Set(kFloats, epilogue.activation.low);
    const Vector high = hn::Set(kFloats, epilogue.activation.high);
    return lowered_to(raised_to(x, low), high);
  } else if constexpr (kKind == Activation::Kind::kLeaky) {
    const Vector slope = load(epilogue.slopes + channel, count);
    return hn::IfThenElse(hn::Lt(x, hn::Zero(kFloats)), hn::Mul(x, slope), x);
  } else {
    return x;
  }
}

void finish(const Block& block, const Epilogue& epilogue);

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
