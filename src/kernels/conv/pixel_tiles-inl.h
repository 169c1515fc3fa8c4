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

// What a tap in the padding reads.
constexpr float kZeros[kBlockDepth] = {};

// The taps of a pixel that has all of them inside the image, as runs of floats that lie side by side.
struct Runs {
  static constexpr int64_t kMost = 64;

  int64_t count;  // 0 if there are more than kMost
  int64_t taps;   // in each
  int64_t offsets[kMost];
};

// One block of weights, with what it is applied to.
struct Product {
  const Convolution* convolution;
  const float* input;  // at the block's first channel
  int64_t channels;
  const float* weights;
  Prefetch prefetch;
  Epilogue epilogue;  // this and the output are at the panel's first filter
  float* output;
  int64_t filters;
  const Runs* runs;
  bool fetches_input;
  bool fetches_output;

  template <int kRows, int kVectors>
  HWY_INLINE void add_runs(Sums<kRows, kVectors>& sums, const float* const* pixels) {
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
    const int64_t stride = convolution->output_stride;
    if (fetches_output) {
      const int64_t corner = output_offset + kPixelsAhead * stride;
      prefetch_rows(output + corner, stride, kRows, kVectors * kLanes);
      if (epilogue.addend && epilogue.addend != output)
        prefetch_rows(epilogue.addend + corner, stride, kRows, kVectors * kLanes);
    }
    if (fetches_input) {
      const int64_t step = convolution->window.x.stride * convolution->input_stride;
      prefetch_rows(input + input_offset + kPixelsAhead * step, step, kRows, channels);
    }
  }

  // Takes the sums through the epilogue to the output, at the offset place(row).
  template <int kRows, int kVectors, class Place>
  HWY_INLINE void finish_tile(const Sums<kRows, kVectors>& tile, const Place& place) const {
    const Activation::Kind kind = epilogue.activation.kind;
    const bool is_plain = kind == Activation::Kind::kNone || kind == Activation::Kind::kClip;
    if (!is_plain || (kVectors > 1 && filters < kVectors * kLanes)) {
      HWY_ALIGN float sums[kRows * kVectors * kLanes];
      tile.store_to(sums);
      return finish_from_memory(sums, kVectors * kLanes, kRows, place);
    }
    // The same steps as in `finish`.
    const Epilogue terms = epilogue;
    float* const to = output;
    int64_t rows[kRows];
    for (int row = 0; row < kRows; ++row) rows[row] = place(row);
#pragma GCC unroll 24
    for (int i = 0; i < kRows * kVectors; ++i) {
      const int64_t filter = i % kVectors * kLanes;
      const int64_t count = kVectors == 1 ? filters : kLanes;
      const int64_t offset = rows[i / kVectors] + filter;
      Vector x = tile.sums[i];
      if (terms.shift) x = hn::Add(x, load(terms.shift + filter, count));
      if (terms.addend) x = hn::Add(x, load(terms.addend + offset, count));
      if (kind == Activation::Kind::kClip) x = activate<Activation::Kind::kClip>(x, terms, filter, kLanes);
      store(x, to + offset, count);
    }
  }

  template <class Place>
  HWY_INLINE void finish_from_memory(const float* sums, int64_t width, int64_t rows,
                                     const Place& place) const {
    const int64_t even_rows = convolution->spacing ? 1 : rows;
    for (int64_t row = 0; row < rows; row += even_rows) {
      const int64_t offset = place(row);
      finish({sums + row * width, width, output + offset, convolution->output_stride, even_rows, filters},
             epilogue.from(offset, 0));
    }
  }
};

// A tile whose pixels are evenly spaced, with all taps inside the image. It needs no table of pixel
// addresses.
struct EvenTile {
  Product& product;
  int64_t input_offset;
  int64_t output_offset;
  int64_t input_step;
  int64_t output_step;

  // Moves on to the next tile afterwards.
  template <int kRows, int kVectors>
  HWY_NOINLINE void multiply(float* /*result*/) {
    product.fetch_ahead<kRows, kVectors>(input_offset, output_offset);
    const float* pixels[kRows];
    for (int row = 0; row < kRows; ++row) pixels[row] = product.input + (input_offset + row * input_step);
    Sums<kRows, kVectors> sums;
    sums.clear();
    product.add_runs(sums, pixels);
    product.finish_tile(sums, [&](int64_t row) { return output_offset + row * output_step; });
    input_offset += kRows * input_step;
    output_offset += kRows * output_step;
  }
};

// A tile at an edge of the image, or across the end of a line.
struct ScatteredTile {
  Product& product;
  const Origin* origins;

  HWY_INLINE bool in_image(const Origin& origin, int64_t dz, int64_t dy, int64_t dx) const {
    const Convolution& convolution = *product.convolution;
    return inside(origin.y + dy, convolution.window.y.input) &&
           inside(origin.x + dx, convolution.window.x.input) && inside(origin.z + dz, convolution.z.input);
  }

  template <int kRows, int kVectors>
  HWY_INLINE void add_taps(Sums<kRows, kVectors>& sums, Prefetch& ahead) const {
    const WindowAxis& z = product.convolution->z;
    const WindowAxis& y = product.convolution->window.y;
    const WindowAxis& x = product.convolution->window.x;
    bool all_inside = true;
    for (int row = 0; row < kRows; ++row) all_inside &= origins[row].is_inside();
    const int64_t taps = all_inside ? product.runs->taps : 1;
    const int64_t depth = taps * product.channels;
    const float* weights = product.weights;
    for (int64_t dz = 0; dz < z.taps * z.dilation; dz += z.dilation) {
      for (int64_t dy = 0; dy < y.taps * y.dilation; dy += y.dilation) {
        for (int64_t dx = 0; dx < x.taps * x.dilation; dx += taps * x.dilation) {
          const int64_t offset = ((dz * y.input + dy) * x.input + dx) * product.convolution->input_stride;
          const float* rows[kRows];
#pragma GCC unroll 6
          for (int row = 0; row < kRows; ++row) {
            const bool is_read = HWY_LIKELY(all_inside) || in_image(origins[row], dz, dy, dx);
            rows[row] = is_read ? product.input + (origins[row].offset + offset) : kZeros;
          }
          sums.add(rows, depth, weights, ahead);
          weights += depth * kVectors * kLanes;
        }
      }
    }
  }

  template <int kRows, int kVectors>
  HWY_NOINLINE void multiply(float* /*result*/) {
    product.fetch_ahead<kRows, kVectors>(origins->offset, origins->output);
    Prefetch ahead = product.prefetch;
    Sums<kRows, kVectors> sums;
    sums.clear();
    add_taps(sums, ahead);
    product.prefetch = ahead;
    product.finish_tile(sums, [&](int64_t row) { return origins[row].output; });
  }
};

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
