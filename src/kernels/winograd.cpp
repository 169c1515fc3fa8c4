#include "kernels/winograd.h"

#include <algorithm>
#include <bit>

#include "kernels/float_buffer.h"
#include "kernels/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/winograd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/tile-inl.h"
#include "kernels/winograd_matrices-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {
namespace {

constexpr int64_t kTaps = 9;
constexpr int64_t kMostBandTiles = 72;

// Magnitudes are compared by their bits, which order NaN above infinity.
constexpr hn::RebindToSigned<Floats> kBits;
using Magnitudes = hn::Vec<decltype(kBits)>;
// With inputs and weights below this, no transform or sum overflows.
constexpr auto kLargest = std::bit_cast<int32_t>(1e12F);
// How far the largest input of a tile may exceed one that reaches each output.
constexpr int32_t kOutlierRatio = std::bit_cast<int32_t>(32.0F) - std::bit_cast<int32_t>(1.0F);

HWY_INLINE Magnitudes magnitudes(Vector x) { return hn::BitCast(kBits, hn::Abs(x)); }
HWY_INLINE int32_t largest(Magnitudes x) { return hn::GetLane(hn::MaxOfLanes(kBits, x)); }

// A transformed panel is a cache line whose first float says whether the weights are too large, and then
// [position][channel][filter].
template <int kSide>
void transform_weights(const PackedLayout& layout, const WeightSource& weights, int64_t panel, float* to) {
  constexpr int64_t kChannels = 8;
  const int64_t width = layout.padded_width(panel);
  HWY_ALIGN float packed[kTaps * kChannels * kTileColumns];
  Magnitudes peak = hn::Zero(kBits);
  for (int64_t first = 0; first < layout.channels; first += kChannels) {
    const Range channels{first, std::min(first + kChannels, layout.channels)};
    const int64_t size = channels.size() * width;
    pack_block(weights, layout.filters_of(panel), channels, kTaps, width, packed);
    for (int64_t i = 0; i < kTaps * size; i += kLanes) {
      peak = hn::Max(peak, magnitudes(hn::Load(kFloats, packed + i)));
    }
    for (int64_t i = 0; i < size; i += kLanes) {
      StridedSquare square{packed + i, size, to + kFloatsPerCacheLine + first * width + i,
                           layout.channels * width};
      transform_square<3, kSide + 2, Transforms<kSide>::of_weights>(square);
    }
  }
  to[0] = largest(peak) > kLargest ? 1 : 0;
}

struct DenseTile {
  const float* input;
  int64_t stride;
  int64_t depth;
  const float* weights;
  Prefetch prefetch;

  template <int kRows, int kVectors>
  HWY_NOINLINE void multiply(float* HWY_RESTRICT result) {
    const float* rows[kRows];
    for (int row = 0; row < kRows; ++row) rows[row] = input + row * stride;
    Prefetch ahead = prefetch;
    Sums<kRows, kVectors> sums;
    sums.clear();
    sums.add(rows, depth, weights, ahead);
    sums.store_to(result);
    input += kRows * stride;
    prefetch = ahead;
  }
};

// The input pixels of a tile, one vector of channels at a time.
template <int kSide>
struct Patch {
  static constexpr int kSpan = kSide + 2;

  const float* pixels[kSpan * kSpan];  // null in the padding
  int64_t channel;
  Vector scale;
  Vector shift;
  Magnitudes peak;
  float* to;
  int64_t to_stride;

  // The last vector overlaps the one before.
  HWY_INLINE void select(const WinogradOperands& operands, int64_t first, int64_t channels) {
    channel = std::min(first, channels - kLanes);
    scale = operands.input_scale ? hn::LoadU(kFloats, operands.input_scale + channel) : hn::Set(kFloats, 1);
    shift = operands.input_shift ? hn::LoadU(kFloats, operands.input_shift + channel) : hn::Zero(kFloats);
  }

  HWY_INLINE Vector read(int index) {
    if (!pixels[index]) return hn::Zero(kFloats);
    const Vector x = hn::MulAdd(hn::LoadU(kFloats, pixels[index] + channel), scale, shift);
    peak = hn::Max(peak, magnitudes(x));
    return x;
  }

  HWY_INLINE void write(int index, Vector x) const { hn::StoreU(x, kFloats, to + index * to_stride + channel); }
};

// Takes a few tiles through the input transform, one product for each position, and the output transform.
template <int kSide>
class Band {
 public:
  Band(const Winograd& winograd, const WinogradOperands& operands, Range tiles)
      : direct_(winograd.direct),
        operands_(operands),
        channels_(direct_.layout.channels),
        count_(tiles.size()),
        // An odd number of cache lines spreads the positions over the sets of the cache.
        row_stride_(round_up(channels_, kFloatsPerCacheLine)),
        input_stride_((count_ * row_stride_) | kFloatsPerCacheLine),
        inputs_(operands.scratch),
        products_(inputs_ + kPositions * input_stride_) {
    const int64_t across = winograd.tiles_across();
    const int64_t down = winograd.tiles_down();
    for (int64_t i = 0; i < count_; ++i) {
      const int64_t line = (tiles.begin + i) / across;
      tiles_[i] = {line / down, line % down * kSide, (tiles.begin + i) % across * kSide};
      tiles_[i].is_safe = transform_input(tiles_[i], inputs_ + i * row_stride_);
    }
  }

  void convolve_panel(int64_t panel, const float* transformed) const {
    const bool safe_weights = transformed[0] == 0;
    const int64_t width = direct_.layout.padded_width(panel);
    const int64_t stride = round_up(count_ * width, kFloatsPerCacheLine) | kFloatsPerCacheLine;
    multiply(transformed + kFloatsPerCacheLine, width, stride);

    HWY_ALIGN float sums[kSide * kSide * kTileColumns];
    bool any_unsafe = false;
    for (int64_t i = 0; i < count_; ++i) {
      if (!safe_weights || !tiles_[i].is_safe) {
        any_unsafe = true;
        continue;
      }
      if (i + 1 < count_) prefetch_output(tiles_[i + 1], panel);
      for (int64_t filter = 0; filter < width; filter += kLanes) {
        StridedSquare square{products_ + i * width + filter, stride, sums + filter, width};
        transform_square<kSpan, kSide, Transforms<kSide>::of_products>(square);
      }
      finish_tile(tiles_[i], panel, sums);
    }
    if (any_unsafe) convolve_directly(panel, safe_weights, sums);
  }

 private:
  static constexpr int kSpan = kSide + 2;
  static constexpr int kPositions = kSpan * kSpan;

  // By its first output pixel.
  struct Tile {
    int64_t image;
    int64_t y;
    int64_t x;
    bool is_safe;
  };

  HWY_INLINE void locate(const Tile& tile, Patch<kSide>& patch) const {
    const Window& window = direct_.window;
    for (int i = 0; i < kSpan; ++i) {
      const int64_t y = window.y.origin(tile.y) + i;
      const int64_t line = (tile.image * window.y.input + y) * window.x.input;
      for (int j = 0; j < kSpan; ++j) {
        const int64_t x = window.x.origin(tile.x) + j;
        const bool in_image = inside(y, window.y.input) && inside(x, window.x.input);
        patch.pixels[i * kSpan + j] = in_image ? operands_.input + (line + x) * direct_.input_stride : nullptr;
      }
    }
    patch.peak = hn::Zero(kBits);
  }

  // False if the tile must be computed directly.
  bool transform_input(const Tile& tile, float* to) const {
    Patch<kSide> patch;
    locate(tile, patch);
    patch.to = to;
    patch.to_stride = input_stride_;
    for (int64_t channel = 0; channel < channels_; channel += kLanes) {
      patch.select(operands_, channel, channels_);
      transform_square<kSpan, kSpan, Transforms<kSide>::of_inputs>(patch);
    }
    const int32_t peak = largest(patch.peak);
    if (peak > kLargest) return false;
    // In a tile of two, no input meets an output that it does not reach.
    if constexpr (kSide == 2) return true;

    // Every output is reached by one of the four pixels in the middle, or at an edge by the nearest to them.
    const int64_t last_y = direct_.window.y.input - 1 - direct_.window.y.origin(tile.y);
    const int64_t last_x = direct_.window.x.input - 1 - direct_.window.x.origin(tile.x);
    for (const int64_t y : {2, 3}) {
      for (const int64_t x : {2, 3}) {
        const int64_t pixel = std::min(y, last_y) * kSpan + std::min(x, last_x);
        if (!exceeds(patch, static_cast<int>(pixel), peak - kOutlierRatio)) return false;
      }
    }
    return true;
  }

  HWY_INLINE bool exceeds(Patch<kSide>& patch, int pixel, int32_t magnitude) const {
    for (int64_t channel = 0; channel < channels_; channel += kLanes) {
      patch.select(operands_, channel, channels_);
      if (!hn::AllFalse(kBits, hn::Gt(magnitudes(patch.read(pixel)), hn::Set(kBits, magnitude)))) return true;
    }
    return false;
  }

  void multiply(const float* weights, int64_t width, int64_t stride) const {
    const int64_t parts = divide_up(count_, kTileRows);
    const int64_t rows = count_ / parts;
    const int64_t longer_parts = count_ % parts;
    Prefetch prefetch = Prefetch::shared(weights, width, parts);
    for (int position = 0; position < kPositions; ++position, weights += channels_ * width) {
      prefetch.next = reinterpret_cast<const char*>(weights + channels_ * width);
      DenseTile tile{inputs_ + position * input_stride_, row_stride_, channels_, weights, prefetch};
      float* result = products_ + position * stride;
      for (int64_t part = 0; part < parts; ++part) {
        const int64_t part_rows = rows + (part < longer_parts ? 1 : 0);
        multiply_tile(part_rows, width / kLanes, tile, result);
        result += part_rows * width;
      }
    }
  }

  // The part of a tile that lies inside the output.
  struct Target {
    int64_t corner;
    int64_t line_stride;
    int64_t lines;
    int64_t pixels;
    Range filters;
  };

  HWY_INLINE Target target_of(const Tile& tile, int64_t panel) const {
    const Window& window = direct_.window;
    const Range filters = direct_.layout.filters_of(panel);
    const int64_t pixel = (tile.image * window.y.output + tile.y) * window.x.output + tile.x;
    return {pixel * direct_.output_stride + filters.begin, window.x.output * direct_.output_stride,
            std::min<int64_t>(kSide, window.y.output - tile.y),
            std::min<int64_t>(kSide, window.x.output - tile.x), filters};
  }

  void prefetch_output(const Tile& tile, int64_t panel) const {
    const Target target = target_of(tile, panel);
    for (int64_t line = 0; line < target.lines; ++line) {
      const int64_t corner = target.corner + line * target.line_stride;
      for (const float* data : {static_cast<const float*>(operands_.output), operands_.epilogue.addend}) {
        if (data) prefetch_rows(data + corner, direct_.output_stride, target.pixels, target.filters.size());
      }
    }
  }

  void finish_tile(const Tile& tile, int64_t panel, const float* sums) const {
    const Target target = target_of(tile, panel);
    const int64_t width = round_up(target.filters.size(), kLanes);
    for (int64_t line = 0; line < target.lines; ++line) {
      const int64_t corner = target.corner + line * target.line_stride;
      finish({sums + line * kSide * width, width, operands_.output + corner, direct_.output_stride,
              target.pixels, target.filters.size()},
             operands_.epilogue.from(corner, target.filters.begin));
    }
  }

  // The products have served by now, so their memory holds the direct weights and a copy of one patch.
  HWY_NOINLINE void convolve_directly(int64_t panel, bool safe_weights, float* sums) const {
    const WindowAxis axis{.input = kSpan, .output = kSide, .taps = 3};
    const PackedLayout layout = direct_.layout.only(panel);
    const Convolution convolution{{1, axis, axis}, layout, channels_, layout.padded_width(0)};
    pack_panel(direct_.layout, operands_.weights, panel, products_);
    Patch<kSide> patch;
    patch.to = products_ + layout.size();
    patch.to_stride = channels_;
    for (int64_t i = 0; i < count_; ++i) {
      if (safe_weights && tiles_[i].is_safe) continue;
      locate(tiles_[i], patch);
      for (int64_t channel = 0; channel < channels_; channel += kLanes) {
        patch.select(operands_, channel, channels_);
        for (int pixel = 0; pixel < kPositions; ++pixel) patch.write(pixel, patch.read(pixel));
      }
      convolve(convolution, patch.to, products_, {}, sums, {0, kSide * kSide}, {0, 1});
      finish_tile(tiles_[i], panel, sums);
    }
  }

  const Convolution& direct_;
  const WinogradOperands& operands_;
  int64_t channels_;
  int64_t count_;
  int64_t row_stride_;
  int64_t input_stride_;
  float* inputs_;    // [position][tile][channel]
  float* products_;  // [position][tile][filter of one panel]
  Tile tiles_[kMostBandTiles];
};

template <int kSide>
void convolve_in_bands(const Winograd& winograd, const WinogradOperands& operands, Range tiles, Range panels) {
  const int64_t bands = std::max<int64_t>(1, (tiles.size() + winograd.band_tiles() / 2) / winograd.band_tiles());
  for (int64_t index = 0; index < bands; ++index) {
    const Band<kSide> band(winograd, operands, tiles.part(index, bands));
    for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
      band.convolve_panel(panel, operands.transformed + (panel - panels.begin) * winograd.panel_size());
    }
  }
}

}  // namespace

void transform_one_panel(const Winograd& winograd, const WeightSource& weights, int64_t panel, float* to) {
  (winograd.side == 4 ? transform_weights<4> : transform_weights<2>)(winograd.direct.layout, weights, panel, to);
}

void convolve_tiles(const Winograd& winograd, const WinogradOperands& operands, Range tiles, Range panels) {
  if (tiles.size() == 0 || panels.size() == 0) return;
  (winograd.side == 4 ? convolve_in_bands<4> : convolve_in_bands<2>)(winograd, operands, tiles, panels);
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

HWY_EXPORT(transform_one_panel);
HWY_EXPORT(convolve_tiles);

void transform_panel(const Winograd& winograd, const WeightSource& weights, int64_t panel, float* transformed) {
  HWY_DYNAMIC_DISPATCH(transform_one_panel)(winograd, weights, panel, transformed);
}

void convolve_winograd(const Winograd& winograd, const WinogradOperands& operands, Range tiles, Range panels) {
  HWY_DYNAMIC_DISPATCH(convolve_tiles)(winograd, operands, tiles, panels);
}

}  // namespace nnferry::kernels
#endif
