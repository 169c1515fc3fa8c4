// The tiles of a direct convolution. Highway includes this file once per target.
#if defined(NNFERRY_KERNELS_PIXEL_TILES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NNFERRY_KERNELS_PIXEL_TILES_INL_H
#undef NNFERRY_KERNELS_PIXEL_TILES_INL_H
#else
#define NNFERRY_KERNELS_PIXEL_TILES_INL_H
#endif

#include "kernels/conv/convolution.h"
#include "kernels/conv/origins.h"
#include "kernels/gemm/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {

constexpr int64_t kPixelsAhead = 4 * kTileRows;

// The taps of a pixel that has all of them inside the image, as runs of words that lie side by side.
struct Runs {
  static constexpr int64_t kMost = 64;

  int64_t count;  // 0 if there are more than kMost
  int64_t taps;   // in each
  int64_t offsets[kMost];
};

// One block of weights, with what it is applied to. An Output takes a tile's sums to memory; see FloatOutput.
template <class Format, class Output>
struct Product {
  template <int kRows, int kVectors>
  using Tile = Sums<kRows, kVectors, Format>;

  const Convolution* convolution;
  const float* input;  // at the block's first channel
  const float* padding;
  int64_t channels;
  const typename Format::Weight* weights;
  Prefetch prefetch;
  Output output;
  const Runs* runs;
  bool fetches_input;
  bool skips_padding;

  template <int kRows, int kVectors>
  HWY_INLINE void add_runs(Tile<kRows, kVectors>& sums, const float* const* pixels) {
    const int64_t depth = runs->taps * channels;
    Prefetch ahead = prefetch;
    for (int64_t run = 0; run < runs->count; ++run) {
      const float* rows[kRows];
      for (int row = 0; row < kRows; ++row) rows[row] = pixels[row] + runs->offsets[run];
      sums.add(rows, depth, weights + run * depth * kVectors * kLanes, ahead);
    }
    prefetch = ahead;
  }

  template <int kRows, int kVectors>
  HWY_INLINE void fetch_ahead(int64_t input_offset, int64_t output_offset) const {
    output.template fetch_ahead<kRows, kVectors>(output_offset);
    if (fetches_input) {
      const int64_t step = convolution->window.x.stride * convolution->input_stride;
      prefetch_rows(input + input_offset + kPixelsAhead * step, step, kRows, channels);
    }
  }
};

// Both kinds of tile move on to the next pixels once they are multiplied.

// A tile whose pixels are evenly spaced, with all taps inside the image. It needs no table of pixel
// addresses.
template <class Format, class Output>
struct EvenTile {
  Product<Format, Output>& product;
  int64_t input_offset;
  int64_t output_offset;
  int64_t input_step;
  int64_t output_step;

  template <int kRows, int kVectors>
  HWY_NOINLINE void multiply(float* /*result*/) {
    product.template fetch_ahead<kRows, kVectors>(input_offset, output_offset);
    const float* pixels[kRows];
    for (int row = 0; row < kRows; ++row) pixels[row] = product.input + (input_offset + row * input_step);
    Sums<kRows, kVectors, Format> sums;
    sums.clear();
    product.add_runs(sums, pixels);
    product.output.template finish_tile<kRows, kVectors>(
        sums, [&](int64_t row) { return output_offset + row * output_step; });
    input_offset += kRows * input_step;
    output_offset += kRows * output_step;
  }
};

// A tile at an edge of the image, or across the end of a line.
template <class Format, class Output>
struct ScatteredTile {
  Product<Format, Output>& product;
  const Origin* origins;

  template <int kRows, int kVectors>
  HWY_INLINE void add_taps(Sums<kRows, kVectors, Format>& sums, Prefetch& ahead) const {
    const WindowAxis& z = product.convolution->z;
    const WindowAxis& y = product.convolution->window.y;
    const WindowAxis& x = product.convolution->window.x;
    const int64_t stride = product.convolution->input_stride;
    bool all_inside = true;
    for (int row = 0; row < kRows; ++row) all_inside &= origins[row].is_inside();
    const int64_t taps = all_inside ? product.runs->taps : 1;
    const int64_t depth = taps * product.channels;
    const typename Format::Weight* weights = product.weights;
    for (int64_t dz = 0; dz < z.taps * z.dilation; dz += z.dilation) {
      for (int64_t dy = 0; dy < y.taps * y.dilation; dy += y.dilation) {
        // A line in the padding has no width.
        int64_t widths[kRows];
        for (int row = 0; row < kRows; ++row)
          widths[row] =
              inside(origins[row].y + dy, y.input) && inside(origins[row].z + dz, z.input) ? x.input : 0;
        for (int64_t dx = 0; dx < x.taps * x.dilation; dx += taps * x.dilation) {
          const int64_t offset = ((dz * y.input + dy) * x.input + dx) * stride;
          const float* rows[kRows];
          bool is_needed = !product.skips_padding;
#pragma GCC unroll 6
          for (int row = 0; row < kRows; ++row) {
            const bool is_read = inside(origins[row].x + dx, widths[row]);
            rows[row] = is_read ? product.input + (origins[row].offset + offset) : product.padding;
            is_needed |= is_read;
          }
          sums.add(rows, is_needed ? depth : 0, weights, ahead);
          weights += depth * kVectors * kLanes;
        }
      }
    }
  }

  template <int kRows, int kVectors>
  HWY_NOINLINE void multiply(float* /*result*/) {
    product.template fetch_ahead<kRows, kVectors>(origins->offset, origins->output);
    Prefetch ahead = product.prefetch;
    Sums<kRows, kVectors, Format> sums;
    sums.clear();
    add_taps(sums, ahead);
    product.prefetch = ahead;
    product.output.template finish_tile<kRows, kVectors>(sums,
                                                         [&](int64_t row) { return origins[row].output; });
    origins += kRows;
  }
};

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
