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

// Transformed inputs lie in chunks of a cache line of channels: [chunk][tile][channel in chunk].
constexpr int64_t kChunk = kFloatsPerCacheLine;

struct DenseTile {
  const float* input;
  int64_t chunk_stride;
  int64_t depth;
  const float* weights;
  Prefetch prefetch;

  template <int kRows, int kVectors>
  HWY_NOINLINE void multiply(float* HWY_RESTRICT result) {
    Prefetch ahead = prefetch;
    Sums<kRows, kVectors> sums;
    sums.clear();
    const float* chunk = input;
    for (int64_t k = 0; k < depth; k += kChunk, chunk += chunk_stride) {
      const float* rows[kRows];
      for (int row = 0; row < kRows; ++row) rows[row] = chunk + row * kChunk;
      sums.add(rows, std::min(kChunk, depth - k), weights + k * kVectors * kLanes, ahead);
    }
    sums.store_to(result);
    input += kRows * kChunk;
    prefetch = ahead;
  }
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

  HWY_INLINE Vector read(int index) {
    const Vector x = patch.at(index / kSpan, index % kSpan);
    peak = hn::Max(peak, magnitudes(x));
    return x;
  }
  HWY_INLINE void write(int /*index*/, Vector x) {
    hn::Store(x, kFloats, to);
    to += to_stride;
  }
};

// Reads the products of a tile, and writes its sums into the lines of a run of tiles.
template <int kSide>
struct OutputSquare {
  const float* from;
  int64_t from_stride;
  float* to;
  int64_t pixel_stride;

  static constexpr int64_t kLineFloats = 2 * kSide * kTileColumns;

  HWY_INLINE Vector read(int index) const { return hn::Load(kFloats, from + index * from_stride); }
  HWY_INLINE void write(int index, Vector x) const {
    hn::Store(x, kFloats, to + index / kSide * kLineFloats + index % kSide * pixel_stride);
  }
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
        input_stride_((count_ * round_up(channels_, kChunk)) | kFloatsPerCacheLine),
        inputs_(operands.scratch),
        products_(inputs_ + kPositions * input_stride_) {
    const int64_t line = tiles.begin / winograd.tiles_across();
    Tile tile{line / winograd.tiles_down(), line % winograd.tiles_down() * kSide,
              tiles.begin % winograd.tiles_across() * kSide};
    for (int64_t i = 0; i < count_; ++i) {
      tile.is_safe = transform_input(tile, inputs_ + i * kChunk);
      tiles_[i] = tile;
      tile = after(tile);
    }
  }

  void convolve_panel(int64_t panel, const float* transformed, bool is_last) const {
    const bool safe_weights = transformed[0] == 0;
    const int64_t width = direct_.layout.padded_width(panel);
    const int64_t stride = round_up(count_ * width, kFloatsPerCacheLine) | kFloatsPerCacheLine;
    const Range filters = direct_.layout.filters_of(panel);
    multiply(transformed + kFloatsPerCacheLine, filters, stride, is_last);

    // Neighbours in a line go through the epilogue together.
    HWY_ALIGN float sums[kSide * kLineFloats];
    const int64_t longest_run = kLineFloats / kSide / width;
    bool any_unsafe = false;
    for (int64_t i = 0; i < count_;) {
      if (!safe_weights || !tiles_[i].is_safe) {
        any_unsafe = true;
        ++i;
        continue;
      }
      int64_t run = 1;
      while (run < longest_run && i + run < count_ && tiles_[i + run].x != 0 && tiles_[i + run].is_safe) ++run;
      const Target target = target_of(tiles_[i], run, filters);
      for (int64_t tile = 0; tile < run; ++tile, ++i) {
        for (int64_t filter = 0; filter < width; filter += kLanes) {
          OutputSquare<kSide> square{products_ + i * width + filter, stride, sums + tile * kSide * width + filter, width};
          transform_square<kSpan, kSide, Transforms<kSide>::of_products>(square);
        }
      }
      finish_lines(target, sums, kLineFloats);
    }
    if (any_unsafe) convolve_directly(panel, safe_weights, sums);
  }

 private:
  static constexpr int64_t kLineFloats = OutputSquare<kSide>::kLineFloats;
  static constexpr int kSpan = kSide + 2;
  static constexpr int kPositions = kSpan * kSpan;

  // By its first output pixel.
  struct Tile {
    int64_t image;
    int64_t y;
    int64_t x;
    bool is_safe;
  };

  HWY_INLINE Tile after(const Tile& tile) const {
    if (tile.x + kSide < direct_.window.x.output) return {tile.image, tile.y, tile.x + kSide};
    if (tile.y + kSide < direct_.window.y.output) return {tile.image, tile.y + kSide, 0};
    return {tile.image + 1, 0, 0};
  }

  // The lines or columns of a tile's input that lie inside the image.
  static HWY_INLINE Range inside_of(const WindowAxis& axis, int64_t output) {
    const int64_t origin = axis.origin(output);
    return {std::max<int64_t>(0, -origin), std::min<int64_t>(kSpan, axis.input - origin)};
  }

  // Where the image's edge cuts the patch, or the channels end inside the vector, it is copied to `spare`.
  HWY_INLINE Patch patch_of(const Tile& tile, int64_t channel, float* spare) const {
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
    for (int64_t y = 0; y < kSpan; ++y) {
#pragma GCC unroll 1
      for (int64_t x = 0; x < kSpan; ++x) {
        const bool in_image = inside(y - lines.begin, lines.size()) && inside(x - columns.begin, columns.size());
        const int64_t offset = corner + y * line_stride + x * pixel_stride;
        const Vector value = in_image ? hn::MulAdd(load(input + offset, count), scale, shift) : zero;
        hn::Store(value, kFloats, spare + (y * kSpan + x) * kLanes);
      }
    }
    return {spare, kSpan * kLanes, kLanes, one, zero};
  }

  // False if the tile must be computed directly.
  HWY_NOINLINE bool transform_input(const Tile& tile, float* to) const {
    const int64_t last_y = inside_of(direct_.window.y, tile.y).end - 1;
    const int64_t last_x = inside_of(direct_.window.x, tile.x).end - 1;
    HWY_ALIGN float spare[kPositions * kLanes];
    Magnitudes peak = hn::Zero(kBits);
    // In a tile of four, every output is reached by one of the four pixels in the middle, or at an edge by the
    // nearest to them. In a tile of two, no input meets an output that it does not reach.
    Magnitudes middle[] = {peak, peak, peak, peak};
    for (int64_t channel = 0; channel < channels_; channel += kLanes) {
      InputSquare<kSpan> square{patch_of(tile, channel, spare), to + channel / kChunk * count_ * kChunk + channel % kChunk,
                                input_stride_, peak};
      for (int i = 0; kSide == 4 && i < 4; ++i) {
        const Vector x = square.patch.at(std::min<int64_t>(2 + i / 2, last_y), std::min<int64_t>(2 + i % 2, last_x));
        middle[i] = hn::Max(middle[i], magnitudes(x));
      }
      transform_square<kSpan, kSpan, Transforms<kSide>::of_inputs>(square);
      peak = square.peak;
    }
    const int32_t top = largest(peak);
    const Magnitudes least = hn::Set(kBits, top - kOutlierRatio);
    for (int i = 0; kSide == 4 && i < 4; ++i) {
      if (hn::AllFalse(kBits, hn::Gt(middle[i], least))) return false;
    }
    return top <= kLargest;
  }

  // A narrow panel leaves registers for twice the rows, which it needs to keep the processor busy.
  void multiply(const float* weights, Range filters, int64_t stride, bool is_last_panel) const {
    const int64_t width = round_up(filters.size(), kLanes);
    constexpr int kTallRows = 2 * kTileRows;
    const int64_t vectors = width / kLanes;
    const int64_t tall_parts = 2 * vectors <= kTileVectors ? count_ / kTallRows : 0;
    const int64_t rest = count_ - tall_parts * kTallRows;
    const int64_t parts = divide_up(rest, kTileRows);
    const int64_t rows = parts > 0 ? rest / parts : 0;
    Prefetch prefetch = Prefetch::shared(weights, width, tall_parts + parts);
    const int64_t pixels = direct_.window.output_pixels();
    const bool fetches_output = pixels * direct_.output_stride > kCachedImageFloats;
    const bool fetches_input = is_last_panel && pixels * direct_.input_stride > kCachedImageFloats;
    Tile coming = after(tiles_[count_ - 1]);
    for (int position = 0; position < kPositions; ++position, weights += channels_ * width) {
      // The products leave the memory idle, so they fetch what the transforms will need next.
      const Range share = Range{0, count_}.part(position, kPositions);
      for (int64_t i = share.begin; i < share.end; ++i, coming = after(coming)) {
        if (fetches_output) prefetch_output(target_of(tiles_[i], 1, filters));
        if (fetches_input && coming.image < direct_.window.images) prefetch_input(coming);
      }
      prefetch.next = reinterpret_cast<const char*>(weights + channels_ * width);
      DenseTile tile{inputs_ + position * input_stride_, count_ * kChunk, channels_, weights, prefetch};
      float* result = products_ + position * stride;
      for (int64_t part = 0; part < tall_parts; ++part, result += kTallRows * width) {
        multiply_tile<DenseTile, kTallRows, kTileVectors / 2>(kTallRows, vectors, tile, result);
      }
      for (int64_t part = 0; part < parts; ++part) {
        const int64_t part_rows = rows + (part < rest - rows * parts ? 1 : 0);
        multiply_tile(part_rows, vectors, tile, result);
        result += part_rows * width;
      }
    }
  }

  // The part of a run of tiles that lies inside the output.
  struct Target {
    int64_t corner;
    int64_t line_stride;
    int64_t lines;
    int64_t pixels;
    Range filters;
  };

  HWY_INLINE Target target_of(const Tile& first, int64_t run, Range filters) const {
    const Window& window = direct_.window;
    const int64_t pixel = (first.image * window.y.output + first.y) * window.x.output + first.x;
    return {pixel * direct_.output_stride + filters.begin, window.x.output * direct_.output_stride,
            std::min<int64_t>(kSide, window.y.output - first.y), std::min(run * kSide, window.x.output - first.x),
            filters};
  }

  // The pixels that the tiles above and to the left have not read.
  HWY_INLINE void prefetch_input(const Tile& tile) const {
    const Window& window = direct_.window;
    const int64_t columns = inside_of(window.x, tile.x).end - 2;
    for (int64_t y = 2; y < inside_of(window.y, tile.y).end; ++y) {
      const int64_t line = tile.image * window.y.input + window.y.origin(tile.y) + y;
      const int64_t pixel = line * window.x.input + window.x.origin(tile.x) + 2;
      prefetch_rows<kSecondLevel>(operands_.input + pixel * direct_.input_stride, direct_.input_stride, columns, channels_);
    }
  }

  HWY_INLINE void prefetch_output(const Target& target) const {
    for (int64_t line = 0; line < target.lines; ++line) {
      const int64_t corner = target.corner + line * target.line_stride;
      for (const float* data : {static_cast<const float*>(operands_.output), operands_.epilogue.addend}) {
        if (data) prefetch_rows<kSecondLevel>(data + corner, direct_.output_stride, target.pixels, target.filters.size());
      }
    }
  }

  void finish_lines(const Target& target, const float* sums, int64_t line_floats) const {
    const int64_t width = round_up(target.filters.size(), kLanes);
    for (int64_t line = 0; line < target.lines; ++line) {
      const int64_t corner = target.corner + line * target.line_stride;
      finish({sums + line * line_floats, width, operands_.output + corner, direct_.output_stride, target.pixels,
              target.filters.size()},
             operands_.epilogue.from(corner, target.filters.begin));
    }
  }

  // The products have served by now, so their memory holds the direct weights and a copy of one patch.
  HWY_NOINLINE void convolve_directly(int64_t panel, bool safe_weights, float* sums) const {
    const WindowAxis axis{.input = kSpan, .output = kSide, .taps = 3};
    const PackedLayout layout = direct_.layout.only(panel);
    const Convolution convolution{{1, axis, axis}, layout, round_up(channels_, kLanes), layout.padded_width(0)};
    pack_panel(direct_.layout, operands_.weights, panel, products_);
    float* pixels = products_ + layout.size();
    HWY_ALIGN float spare[kPositions * kLanes];
    for (int64_t i = 0; i < count_; ++i) {
      if (safe_weights && tiles_[i].is_safe) continue;
      for (int64_t channel = 0; channel < channels_; channel += kLanes) {
        const Patch patch = patch_of(tiles_[i], channel, spare);
        for (int pixel = 0; pixel < kPositions; ++pixel) {
          hn::Store(patch.at(pixel / kSpan, pixel % kSpan), kFloats, pixels + pixel * convolution.input_stride + channel);
        }
      }
      convolve(convolution, pixels, products_, {}, sums, {0, kSide * kSide}, {0, 1});
      finish_lines(target_of(tiles_[i], 1, direct_.layout.filters_of(panel)), sums, kSide * convolution.output_stride);
    }
  }

  const Convolution& direct_;
  const WinogradOperands& operands_;
  int64_t channels_;
  int64_t count_;
  int64_t input_stride_;
  float* inputs_;    // [position][chunk][tile][channel in chunk]
  float* products_;  // [position][tile][filter of one panel]
  Tile tiles_[kMostBandTiles];
};

template <int kSide>
void convolve_in_bands(const Winograd& winograd, const WinogradOperands& operands, Range tiles, Range panels) {
  const int64_t usual = winograd.band_tiles();
  for (Range part{tiles.begin, tiles.begin}; part.end < tiles.end;) {
    // The last band takes what is too little for another.
    part = {part.end, tiles.end - part.end < usual * 3 / 2 ? tiles.end : part.end + usual};
    const Band<kSide> band(winograd, operands, part);
    for (int64_t panel = panels.begin; panel < panels.end; ++panel) {
      band.convolve_panel(panel, operands.transformed + (panel - panels.begin) * winograd.panel_size(), panel + 1 == panels.end);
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
