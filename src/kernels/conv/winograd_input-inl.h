// The input side of Winograd's method. Highway includes this file once per target.
#if defined(NNFERRY_KERNELS_WINOGRAD_INPUT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NNFERRY_KERNELS_WINOGRAD_INPUT_INL_H
#undef NNFERRY_KERNELS_WINOGRAD_INPUT_INL_H
#else
#define NNFERRY_KERNELS_WINOGRAD_INPUT_INL_H
#endif

#include <algorithm>
#include <bit>

#include "kernels/conv/winograd.h"
#include "kernels/conv/winograd_matrices-inl.h"
#include "kernels/gemm/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {

// The largest input of a tile may be this many times an input in each output's window. Beyond that, its
// rounding error would show in outputs that do not depend on it.
constexpr int32_t kOutlierRatio = std::bit_cast<int32_t>(32.0F) - std::bit_cast<int32_t>(1.0F);

// Transformed inputs lie in chunks of a cache line of channels: [chunk][tile][channel in chunk].
constexpr int64_t kChunk = kFloatsPerCacheLine;

// The position of a tile's first output pixel.
struct WinogradTile {
  int64_t image;
  int64_t y;
  int64_t x;
  bool is_safe;
};

// One vector of channels of a tile's input pixels.
struct Patch {
  const float* from;
  int64_t line_stride;
  int64_t pixel_stride;
  Vector scale;
  Vector shift;

  HWY_INLINE Vector at(int64_t y, int64_t x) const {
    return hn::MulAdd(hn::LoadU(kFloats, from + y * line_stride + x * pixel_stride), scale, shift);
  }
};

template <int kSpan>
struct InputSquare {
  Patch patch;
  float* to;
  int64_t to_stride;
  Magnitudes peak;
  int64_t ahead;  // floats to the patch that is read next

  HWY_INLINE Vector read(int index) {
    __builtin_prefetch(
        patch.from + ahead + index / kSpan * patch.line_stride + index % kSpan * patch.pixel_stride, 0,
        kFirstLevel);
    const Vector x = patch.at(index / kSpan, index % kSpan);
    peak = hn::Max(peak, magnitudes(x));
    return x;
  }
  HWY_INLINE void write(int /*index*/, Vector x) {
    hn::Store(x, kFloats, to);
    to += to_stride;
  }
};

// Reads the input pixels of tiles.
template <int kSide, int kStride>
class TileReader {
 public:
  static constexpr int kSpan = Transforms<kSide, kStride>::kSpan;
  static constexpr int kPositions = kSpan * kSpan;

  TileReader(const Convolution& direct, const WinogradOperands& operands)
      : direct_(direct), operands_(operands), channels_(direct.layout.channels) {}

  HWY_INLINE WinogradTile after(const WinogradTile& tile) const {
    if (tile.x + kSide < direct_.window.x.output) return {tile.image, tile.y, tile.x + kSide};
    if (tile.y + kSide < direct_.window.y.output) return {tile.image, tile.y + kSide, 0};
    return {tile.image + 1, 0, 0};
  }

  // Where the image's edge cuts the patch, or the channels end inside the vector, it is copied to `spare`.
  // A tile's channels are asked for in order, with the same `spare`.
  HWY_INLINE Patch patch_of(const WinogradTile& tile, int64_t channel, float* spare) const {
    const Window& window = direct_.window;
    const int64_t count = std::min(kLanes, channels_ - channel);
    const Vector one = hn::Set(kFloats, 1);
    const Vector zero = hn::Zero(kFloats);
    const Vector scale = operands_.input_scale ? load(operands_.input_scale + channel, count) : one;
    const Vector shift = operands_.input_shift ? load(operands_.input_shift + channel, count) : zero;
    const int64_t pixel_stride = direct_.input_stride;
    const int64_t line_stride = window.x.input * pixel_stride;
    const int64_t corner = (tile.image * window.y.input + window.y.origin(tile.y)) * line_stride +
                           window.x.origin(tile.x) * pixel_stride + channel;
    const Range lines = inside_of(window.y, tile.y);
    const Range columns = inside_of(window.x, tile.x);
    const float* input = operands_.input;
    if (count == kLanes && lines.size() == kSpan && columns.size() == kSpan) {
      return {input + corner, line_stride, pixel_stride, scale, shift};
    }
    // The padding is the same for all channels.
    for (int i = 0; channel == 0 && i < kPositions; ++i) hn::Store(zero, kFloats, spare + i * kLanes);
    for (int64_t y = lines.begin; y < lines.end; ++y) {
      const float* from = input + (corner + y * line_stride + columns.begin * pixel_stride);
#pragma GCC unroll 1
      for (int64_t x = columns.begin; x < columns.end; ++x, from += pixel_stride) {
        hn::Store(hn::MulAdd(load(from, count), scale, shift), kFloats, spare + (y * kSpan + x) * kLanes);
      }
    }
    return {spare, kSpan * kLanes, kLanes, one, zero};
  }

  // False if the tile must be computed directly.
  HWY_NOINLINE bool transform(const WinogradTile& tile, float* to, int64_t chunk_stride,
                              int64_t position_stride) const {
    const int64_t last_y = inside_of(direct_.window.y, tile.y).end - 1;
    const int64_t last_x = inside_of(direct_.window.x, tile.x).end - 1;
    HWY_ALIGN float spare[kPositions * kLanes];
    Magnitudes peak = hn::Zero(kBits);
    // In a tile of four, the window of every output contains one of the four middle pixels, or at an edge the
    // nearest to them. In a tile of two, no input is mixed into an output whose window does not contain it.
    Magnitudes middle[] = {peak, peak, peak, peak};
    for (int64_t channel = 0; channel < channels_; channel += kLanes) {
      const Patch patch = patch_of(tile, channel, spare);
      const int64_t ahead =
          channel + kLanes < channels_ ? kLanes : kSide * kStride * patch.pixel_stride - channel;
      InputSquare<kSpan> square{patch, to + channel / kChunk * chunk_stride + channel % kChunk,
                                position_stride, peak, ahead};
      for (int i = 0; kSide == 4 && i < 4; ++i) {
        const Vector x =
            square.patch.at(std::min<int64_t>(2 + i / 2, last_y), std::min<int64_t>(2 + i % 2, last_x));
        middle[i] = hn::Max(middle[i], magnitudes(x));
      }
      transform_square<kSpan, kSpan, Transforms<kSide, kStride>::of_inputs>(square);
      peak = square.peak;
    }
    const int32_t top = largest(peak);
    const Magnitudes least = hn::Set(kBits, top - kOutlierRatio);
    for (int i = 0; kSide == 4 && i < 4; ++i) {
      if (hn::AllFalse(kBits, hn::Gt(middle[i], least))) return false;
    }
    return top <= kLargest;
  }

  // The pixels that the tiles above and to the left have not read.
  HWY_INLINE void prefetch(const WinogradTile& tile) const {
    constexpr int kShared = kSpan - kSide * kStride;
    const Window& window = direct_.window;
    const int64_t columns = inside_of(window.x, tile.x).end - kShared;
    for (int64_t y = kShared; y < inside_of(window.y, tile.y).end; ++y) {
      const int64_t line = tile.image * window.y.input + window.y.origin(tile.y) + y;
      const int64_t pixel = line * window.x.input + window.x.origin(tile.x) + kShared;
      prefetch_rows<kSecondLevel>(operands_.input + pixel * direct_.input_stride, direct_.input_stride,
                                  columns, channels_);
    }
  }

 private:
  // The lines or columns of a tile's input that lie inside the image.
  static HWY_INLINE Range inside_of(const WindowAxis& axis, int64_t output) {
    const int64_t origin = axis.origin(output);
    return {std::max<int64_t>(0, -origin), std::min<int64_t>(kSpan, axis.input - origin)};
  }

  const Convolution& direct_;
  const WinogradOperands& operands_;
  int64_t channels_;
};

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
