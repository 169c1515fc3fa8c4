// How the float sums of a direct convolution reach memory. Highway includes this file once per target.
#if defined(NNFERRY_KERNELS_FLOAT_OUTPUT_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef NNFERRY_KERNELS_FLOAT_OUTPUT_INL_H
#undef NNFERRY_KERNELS_FLOAT_OUTPUT_INL_H
#else
#define NNFERRY_KERNELS_FLOAT_OUTPUT_INL_H
#endif

#include <array>
#include <span>
#include <utility>

#include "kernels/conv/pixel_tiles-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {

struct FloatOutput {
  const Convolution* convolution;
  Epilogue epilogue;  // this and the output are at the panel's first filter
  float* output;
  int64_t filters;
  bool fetches_output;
  bool rows_are_adjacent;  // those of a tile
  // An activation that is too long for a tile waits for the band, where one loop takes many rows.
  Activation late_activation = {};

  static FloatOutput of_block(const Convolution& convolution, const Epilogue& epilogue, float* output,
                              int64_t panel, int64_t block) {
    const Epilogue terms = epilogue_of_block(epilogue, block, convolution.layout.blocks(), output);
    return of_filters(convolution, terms, output, convolution.layout.filters_of(panel));
  }

  static FloatOutput of_filters(const Convolution& convolution, const Epilogue& terms, float* output,
                                Range filters) {
    FloatOutput part{&convolution,
                     terms.from(filters.begin, filters.begin),
                     output + filters.begin,
                     filters.size(),
                     convolution.window.output_pixels() * convolution.output_stride > kCachedImageFloats,
                     !convolution.spacing};
    if (terms.activation.kind > Activation::Kind::kClip && !convolution.spacing)
      std::swap(part.late_activation, part.epilogue.activation);
    return part;
  }

  void finish_band(Range pixels) const {
    if (late_activation.kind == Activation::Kind::kNone) return;
    const int64_t stride = convolution->output_stride;
    float* corner = output + pixels.begin * stride;
    finish({corner, stride, corner, stride, pixels.size(), filters},
           {.slopes = epilogue.slopes, .activation = late_activation});
  }

  template <int kRows, int kVectors>
  HWY_INLINE void fetch_ahead(int64_t offset) const {
    if (!fetches_output) return;
    for (int row = 0; row < kRows; ++row)
      fetch_row<kVectors>(offset + (kPixelsAhead + row) * convolution->output_stride);
  }

  template <int kVectors>
  HWY_INLINE void fetch_row(int64_t offset) const {
    prefetch_rows(output + offset, 0, 1, kVectors * kLanes);
    if (epilogue.addend && epilogue.addend != output)
      prefetch_rows(epilogue.addend + offset, 0, 1, kVectors * kLanes);
  }

  // Takes the sums through the epilogue to the output, at the offset place(row).
  template <int kRows, int kVectors, int kLeastRows = kTileRows - 1, class Tile, class Place>
  HWY_INLINE void finish_tile(const Tile& tile, const Place& place) const {
    const Activation::Kind kind = epilogue.activation.kind;
    const bool is_plain = kind == Activation::Kind::kNone || kind == Activation::Kind::kClip;
    // Short tiles are rare, and not worth the time that the unrolled steps take to compile.
    const bool is_short = kRows > 1 && kRows < kLeastRows;
    int64_t rows[kRows];
    for (int row = 0; row < kRows; ++row) rows[row] = place(row);
    if (is_short || !is_plain || (kVectors > 1 && filters < kVectors * kLanes)) {
      HWY_ALIGN float sums[kRows * kVectors * kLanes];
      tile.store_to(sums);
      return finish_from_memory(sums, kVectors * kLanes, std::to_array(rows));
    }
    // The same steps as in `finish`.
    const Epilogue terms = epilogue;
    float* const to = output;
    const int64_t count = kVectors == 1 ? filters : kLanes;
    // A choice at each load would double the code.
    const auto read = [&](const float* from) HWY_ATTR {
      return kVectors == 1 && kHasMaskedMoves ? load_first(from, count) : load(from, count);
    };
#pragma GCC unroll 24
    for (int i = 0; i < kRows * kVectors; ++i) {
      const int64_t filter = i % kVectors * kLanes;
      const int64_t offset = rows[i / kVectors] + filter;
      Vector x = tile.sums[i];
      if (terms.shift) x = hn::Add(x, read(terms.shift + filter));
      if (terms.addend) x = hn::Add(x, read(terms.addend + offset));
      if (kind == Activation::Kind::kClip) x = activate<Activation::Kind::kClip>(x, terms, filter, kLanes);
      store(x, to + offset, count);
    }
  }

  HWY_NOINLINE void finish_from_memory(const float* sums, int64_t width,
                                       std::span<const int64_t> offsets) const {
    const int64_t even_rows = rows_are_adjacent ? std::ssize(offsets) : 1;
    for (int64_t row = 0; row < std::ssize(offsets); row += even_rows) {
      const int64_t offset = offsets[row];
      finish({sums + row * width, width, output + offset, convolution->output_stride, even_rows, filters},
             epilogue.from(offset, 0));
    }
  }
};

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
