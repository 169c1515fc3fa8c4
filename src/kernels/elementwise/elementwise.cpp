#include "kernels/elementwise/elementwise.h"

#include <utility>

#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise/elementwise.cpp"
#include <hwy/foreach_target.h>

#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {
namespace {

template <Activation::Kind kKind>
HWY_INLINE Vector curve(Vector x, const Activation& activation) {
  using enum Activation::Kind;
  if constexpr (kKind == kSigmoid) return math::sigmoid(x);
  if constexpr (kKind == kTanh) return math::tanh(x);
  if constexpr (kKind == kGelu) return math::gelu(x);
  if constexpr (kKind == kGeluTanh) return math::gelu_tanh(x);
  if constexpr (kKind == kRoughGelu) return math::rough_gelu(x);
  if constexpr (kKind == kSilu) return math::silu(x);
  const Vector gate = math::hard_sigmoid(x, activation.alpha, activation.beta);
  return kKind == kHardSwish ? hn::Mul(x, gate) : gate;
}

template <Activation::Kind kKind>
void curve_rows(Block block, const Activation activation) {
  if (block.input_stride == block.channels && block.output_stride == block.channels) {
    block.channels *= std::exchange(block.rows, 1);
  }
  for (int64_t row = 0; row < block.rows; ++row) {
    const float* from = block.input + row * block.input_stride;
    float* to = block.output + row * block.output_stride;
    int64_t left = block.channels;
    for (; left >= kLanes; left -= kLanes, from += kLanes, to += kLanes) {
      store(curve<kKind>(load(from, kLanes), activation), to, kLanes);
    }
    if (left > 0) store(curve<kKind>(load(from, left), activation), to, left);
  }
}

template <Activation::Kind kKind>
HWY_INLINE void finish_vector(const Block& block, const Epilogue& epilogue, int64_t row, int64_t channel,
                              int64_t count) {
  const int64_t offset = row * block.output_stride + channel;
  Vector x = load(block.input + row * block.input_stride + channel, count);
  if (epilogue.scale) x = hn::Mul(x, load(epilogue.scale + channel, count));
  if (epilogue.shift) x = hn::Add(x, load(epilogue.shift + channel, count));
  if (epilogue.addend) x = hn::Add(x, load(epilogue.addend + offset, count));
  store(activate<kKind>(x, epilogue, channel, count), block.output + offset, count);
}

// Takes copies, so that the compiler knows that no store changes them.
template <Activation::Kind kKind>
HWY_NOINLINE void finish_rows(const Block block, const Epilogue epilogue) {
  const int64_t whole = block.channels / kLanes * kLanes;
  for (int64_t row = 0; row < block.rows; ++row) {
    for (int64_t channel = 0; channel < whole; channel += kLanes) {
      finish_vector<kKind>(block, epilogue, row, channel, kLanes);
    }
    if (whole < block.channels) finish_vector<kKind>(block, epilogue, row, whole, block.channels - whole);
  }
}

void apply_curve(const Block& block, const Activation& activation) {
  using enum Activation::Kind;
  switch (activation.kind) {
    case kSigmoid:
      return curve_rows<kSigmoid>(block, activation);
    case kTanh:
      return curve_rows<kTanh>(block, activation);
    case kGelu:
      return curve_rows<kGelu>(block, activation);
    case kGeluTanh:
      return curve_rows<kGeluTanh>(block, activation);
    case kRoughGelu:
      return curve_rows<kRoughGelu>(block, activation);
    case kSilu:
      return curve_rows<kSilu>(block, activation);
    case kHardSigmoid:
      return curve_rows<kHardSigmoid>(block, activation);
    case kHardSwish:
      return curve_rows<kHardSwish>(block, activation);
    default:
      return;
  }
}

}  // namespace

void finish(const Block& block, const Epilogue& epilogue) {
  switch (epilogue.activation.kind) {
    case Activation::Kind::kNone:
      return finish_rows<Activation::Kind::kNone>(block, epilogue);
    case Activation::Kind::kClip:
      return finish_rows<Activation::Kind::kClip>(block, epilogue);
    case Activation::Kind::kLeaky:
      return behind_gate<LinkGate::kLeaky, finish_rows<Activation::Kind::kLeaky>>()(block, epilogue);
    default:
      Block rest = block;
      if (epilogue.scale || epilogue.shift || epilogue.addend) {
        finish_rows<Activation::Kind::kNone>(block, epilogue);
        rest.input = block.output;
        rest.input_stride = block.output_stride;
      }
      return behind_gate<LinkGate::kCurves, apply_curve>()(rest, epilogue.activation);
  }
}

void finish_matrix(const float* input, int64_t rows, int64_t channels, const Epilogue& epilogue,
                   float* output) {
  finish({input, channels, output, channels, rows, channels}, epilogue);
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

void elementwise(const float* input, int64_t rows, int64_t channels, const Epilogue& epilogue,
                 float* output) {
  NNFERRY_DISPATCH(finish_matrix)(input, rows, channels, epilogue, output);
}

}  // namespace nnferry::kernels
#endif
