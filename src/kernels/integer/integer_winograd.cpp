#include "kernels/integer/integer_winograd.h"

#include <algorithm>
#include <array>

#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/integer/integer_winograd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/integer/integer_formats-inl.h"
#include "kernels/integer/integer_output-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {
#if HWY_TARGET != HWY_SCALAR
namespace {

constexpr PairFormat::Shorts kShorts;
using ShortVector = hn::Vec<PairFormat::Shorts>;
using TileScratch = IntegerWinogradScratch;

// Pairs of int16 on both sides.
struct TransformedFormat : PairFormat {
  using Weight = float;

  static HWY_INLINE Vector load(const Weight* weights) { return hn::Load(kFloats, weights); }
};

// The points are 0, 1, -1, 2, -2 and infinity. Bytes grow to at most 100 times their size in both passes.
HWY_INLINE void transform_six_inputs(const ShortVector* d, int64_t step, ShortVector* to) {
  const ShortVector even = hn::Sub(d[4 * step], d[2 * step]);
  const ShortVector odd = hn::Sub(d[3 * step], d[step]);
  const ShortVector even_by_one = hn::Sub(d[4 * step], hn::ShiftLeft<2>(d[2 * step]));
  const ShortVector odd_by_one = hn::Sub(d[3 * step], hn::ShiftLeft<2>(d[step]));
  to[0] = hn::Add(hn::ShiftLeft<2>(hn::Sub(d[0], d[2 * step])), even);
  to[1] = hn::Add(even_by_one, odd_by_one);
  to[2] = hn::Sub(even_by_one, odd_by_one);
  to[3] = hn::Add(even, hn::Add(odd, odd));
  to[4] = hn::Sub(even, hn::Add(odd, odd));
  to[5] = hn::Sub(hn::Sub(d[5 * step], d[3 * step]), hn::ShiftLeft<2>(odd));
}

// Without the usual fractions, so bytes grow to at most 49 times their size.
HWY_INLINE void transform_three_weights(const ShortVector* g, int64_t step, ShortVector* to) {
  const ShortVector even = hn::Add(g[0], g[2 * step]);
  const ShortVector even_by_two = hn::Add(g[0], hn::ShiftLeft<2>(g[2 * step]));
  const ShortVector odd_by_two = hn::Add(g[step], g[step]);
  to[0] = g[0];
  to[1] = hn::Add(even, g[step]);
  to[2] = hn::Sub(even, g[step]);
  to[3] = hn::Add(even_by_two, odd_by_two);
  to[4] = hn::Sub(even_by_two, odd_by_two);
  to[5] = g[2 * step];
}

// With 24 times those fractions: 6, -4, -4, 1, 1 and 24.
HWY_INLINE void transform_six_sums(const IntVector* m, int64_t step, IntVector* to) {
  const IntVector even_by_one = hn::ShiftLeft<2>(hn::Add(m[step], m[2 * step]));
  const IntVector odd_by_one = hn::ShiftLeft<2>(hn::Sub(m[step], m[2 * step]));
  const IntVector even = hn::Add(m[3 * step], m[4 * step]);
  const IntVector odd = hn::Sub(m[3 * step], m[4 * step]);
  to[0] = hn::Sub(hn::Add(hn::Mul(m[0], hn::Set(kIntegers, 6)), even), even_by_one);
  to[1] = hn::Sub(hn::Add(odd, odd), odd_by_one);
  to[2] = hn::Sub(hn::ShiftLeft<2>(even), even_by_one);
  to[3] = hn::Sub(hn::Add(hn::Mul(m[5 * step], hn::Set(kIntegers, 24)), hn::ShiftLeft<3>(odd)), odd_by_one);
}

// Applies a transform to the rows of a square of vectors, and then to its columns. It calls load(row,
// column), and store(column, the results of that column).
template <int kFrom, int kTo, auto kTransform, class Load, class Store>
HWY_INLINE void transform_square(const Load& load, const Store& store) {
  using V = decltype(load(0, 0));
  V halfway[kFrom * kTo];
  for (int row = 0; row < kFrom; ++row) {
    V given[kFrom];
#pragma GCC unroll 6
    for (int column = 0; column < kFrom; ++column) given[column] = load(row, column);
    kTransform(given, 1, halfway + row * kTo);
  }
  for (int column = 0; column < kTo; ++column) {
    V results[kTo];
    kTransform(halfway + column, kTo, results);
    store(column, results);
  }
}

// The products of some tiles at one point, for one block of channels.
struct PointProduct {
  const float* inputs;
  int64_t input_stride;
  int64_t words;
  const float* weights;
  bool is_first_block;
  Prefetch prefetch;

  // Moves on to the next tiles afterwards.
  template <int kRows, int kVectors>
  HWY_NOINLINE void multiply(float* result) {
    const float* rows[kRows];
    for (int row = 0; row < kRows; ++row) rows[row] = inputs + row * input_stride;
    Sums<kRows, kVectors, TransformedFormat> tile;
#pragma GCC unroll 24
    for (int i = 0; i < kRows * kVectors; ++i)
      tile.sums[i] = is_first_block ? hn::Zero(kFloats) : hn::Load(kFloats, result + i * kLanes);
    Prefetch ahead = prefetch;
    tile.add(rows, words, weights, ahead);
    tile.store_to(result);
    inputs += kRows * input_stride;
  }
};

class IntegerTiles {
 public:
  IntegerTiles(const IntegerProduct& product, const IntegerOperands& operands, Range panels)
      : window_(product.window),
        operands_(operands),
        panels_(panels),
        channels_(product.weights.channels),
        layout_(product.weights.layout()),
        scratch_(product),
        flip_(input_flip<PairFormat>(product)),
        packed_(reinterpret_cast<const PairFormat::Weight*>(static_cast<const uint8_t*>(operands.packed) +
                                                            group_offset(product.weights, 0))),
        finisher_(product, operands,
                  {layout_.filters_of(panels.begin).begin, layout_.filters_of(panels.end - 1).end}, flip_,
                  PairFormat::kInputIsSigned) {
    const uint8_t* zero_point = operands.input_zero_points.data;
    std::fill_n(operands.scratch + scratch_.padding, channels_, zero_point ? *zero_point : 0);
  }

  // A tile belongs to the lines that hold its first one.
  void run(Range lines) {
    const Range tiles{first_tile_from(lines.begin), first_tile_from(lines.end)};
    const int64_t bands = divide_up(tiles.size(), scratch_.tiles);
    for (int64_t index = 0; index < bands; ++index) {
      const Range band = tiles.part(index, bands);
      for (int64_t tile = band.begin; tile < band.end; ++tile)
        transform_input(corner_of(tile), words_at(scratch_.inputs) + (tile - band.begin) * tile_words());
      for (int64_t panel = panels_.begin; panel < panels_.end; ++panel) run_panel(band, panel);
    }
  }

 private:
  static constexpr int kSide = TileScratch::kSide;
  static constexpr int kSpan = kSide + 2;

  // A tile's first pixel of the output.
  struct Corner {
    int64_t image, y, x;
  };

  float* words_at(int64_t offset) const { return reinterpret_cast<float*>(operands_.scratch + offset); }
  int64_t tile_words() const { return TileScratch::kPoints * scratch_.input_words; }
  int64_t tiles_across() const { return divide_up(window_.x.output, kSide); }
  int64_t tiles_down() const { return divide_up(window_.y.output, kSide); }

  int64_t first_tile_from(int64_t line) const {
    const int64_t height = window_.y.output;
    return (line / height * tiles_down() + divide_up(line % height, kSide)) * tiles_across();
  }

  Corner corner_of(int64_t tile) const {
    const int64_t row = tile / tiles_across();
    return {row / tiles_down(), row % tiles_down() * kSide, tile % tiles_across() * kSide};
  }

  const uint8_t* pixel_or_padding(int64_t image, int64_t y, int64_t x) const {
    if (y < 0 || y >= window_.y.input || x < 0 || x >= window_.x.input)
      return operands_.scratch + scratch_.padding;
    return operands_.input + ((image * window_.y.input + y) * window_.x.input + x) * channels_;
  }

  HWY_NOINLINE void transform_input(Corner corner, float* words) const {
    const uint8_t* pixels[kSpan][kSpan];
    for (int row = 0; row < kSpan; ++row) {
      for (int column = 0; column < kSpan; ++column)
        pixels[row][column] = pixel_or_padding(corner.image, window_.y.origin(corner.y + row),
                                               window_.x.origin(corner.x + column));
    }
    const hn::Rebind<uint8_t, PairFormat::Shorts> bytes;
    const auto flip = hn::Set(bytes, flip_);
    const int64_t point_stride = 2 * scratch_.input_words;
    const int64_t last = channels_ - 2 * kLanes;
    for (int64_t next = 0; next < last + 2 * kLanes; next += 2 * kLanes) {
      const int64_t channel = std::min(next, last);
      int16_t* const to = reinterpret_cast<int16_t*>(words) + channel;
      transform_square<kSpan, kSpan, transform_six_inputs>(
          [&](int row, int column) HWY_ATTR {
            return hn::PromoteTo(kShorts, hn::Xor(hn::LoadU(bytes, pixels[row][column] + channel), flip));
          },
          [&](int column, const ShortVector* points) HWY_ATTR {
            for (int row = 0; row < kSpan; ++row)
              hn::StoreU(points[row], kShorts, to + (column * kSpan + row) * point_stride);
          });
    }
  }

  void run_panel(Range band, int64_t panel) const {
    for (int64_t first = 0; first < layout_.channels; first += TileScratch::kBlockWords) {
      const Range block{first, std::min(first + TileScratch::kBlockWords, layout_.channels)};
      transform_weights(panel, block);
      multiply_block(band.size(), panel, block);
    }
    for (int64_t tile = 0; tile < band.size(); ++tile)
      finish_sums(words_at(scratch_.sums) + tile * layout_.padded_width(panel), corner_of(band.begin + tile),
                  panel);
  }

  // They are eight times as large as the packed ones, so each band makes them anew.
  HWY_NOINLINE void transform_weights(int64_t panel, Range block) const {
    const int64_t width = layout_.padded_width(panel);
    const int64_t tap_words = layout_.channels * width;
    const int64_t point_stride = scratch_.weight_words;
    const PairFormat::Weight* const from = packed_ + layout_.offset(panel, 0) + block.begin * width;
    float* const to = words_at(scratch_.weights);
    for (int64_t word = 0; word < block.size() * width; word += kLanes) {
      transform_square<3, kSpan, transform_three_weights>(
          [&](int row, int column) HWY_ATTR {
            return hn::BitCast(kShorts, PairFormat::load(from + (row * 3 + column) * tap_words + word));
          },
          [&](int column, const ShortVector* points) HWY_ATTR {
            for (int row = 0; row < kSpan; ++row)
              hn::Store(hn::BitCast(kFloats, points[row]), kFloats,
                        to + (column * kSpan + row) * point_stride + word);
          });
    }
  }

  // The sums lie as [point][tile][filter]. The next panel's packed weights are fetched meanwhile.
  void multiply_block(int64_t tiles, int64_t panel, Range block) const {
    const int64_t width = layout_.padded_width(panel);
    const auto* next_panel = reinterpret_cast<const char*>(packed_ + layout_.offset(panel, 0) +
                                                           layout_.taps * layout_.channels * width);
    const int64_t step = layout_.taps * width * int64_t{sizeof(PairFormat::Weight)} / TileScratch::kPoints;
    for (int64_t point = 0; point < TileScratch::kPoints; ++point) {
      PointProduct product{
          words_at(scratch_.inputs) + point * scratch_.input_words + block.begin,
          tile_words(),
          block.size(),
          words_at(scratch_.weights) + point * scratch_.weight_words,
          block.begin == 0,
          {next_panel + (block.begin * TileScratch::kPoints + point * block.size()) * step, step}};
      float* sums = words_at(scratch_.sums) + point * scratch_.sum_words;
      for (int64_t tile = 0; tile < tiles; tile += kTileRows)
        multiply_tile(tiles - tile, width / kLanes, product, sums + tile * width);
    }
  }

  HWY_NOINLINE void finish_sums(const float* sums, Corner corner, int64_t panel) const {
    constexpr int32_t kInverseOfNine = 954437177;
    const Range filters = layout_.filters_of(panel);
    const int64_t point_stride = scratch_.sum_words;
    Vector results[kSide][kSide * kTileVectors];
    for (int v = 0; v * kLanes < filters.size(); ++v) {
      // The points are transposed, so the columns of this square are lines of the image.
      transform_square<kSpan, kSide, transform_six_sums>(
          [&](int row, int column) HWY_ATTR {
            const float* point = sums + (row * kSpan + column) * point_stride;
            return hn::BitCast(kIntegers, hn::Load(kFloats, point + v * kLanes));
          },
          [&](int line, const IntVector* pixels) HWY_ATTR {
            for (int x = 0; x < kSide; ++x) {
              const IntVector exact =
                  hn::ShiftRight<6>(hn::Mul(pixels[x], hn::Set(kIntegers, kInverseOfNine)));
              results[line][x * kTileVectors + v] = hn::BitCast(kFloats, exact);
            }
          });
    }
    const int64_t pixels = std::min<int64_t>(kSide, window_.x.output - corner.x);
    for (int64_t y = corner.y; y < std::min(corner.y + kSide, window_.y.output); ++y) {
      const int64_t pixel = (corner.image * window_.y.output + y) * window_.x.output + corner.x;
      finisher_.finish_tile<kSide, kTileVectors, HWY_TARGET == HWY_AVX2>(results[y - corner.y], pixel, pixels,
                                                                         filters);
    }
  }

  const Window& window_;
  const IntegerOperands& operands_;
  Range panels_;
  int64_t channels_;
  PackedLayout layout_;
  TileScratch scratch_;
  uint8_t flip_;
  const PairFormat::Weight* packed_;
  Finisher finisher_;
};

}  // namespace
#endif

void multiply_winograd_bands([[maybe_unused]] const IntegerProduct& product,
                             [[maybe_unused]] const IntegerOperands& operands, [[maybe_unused]] Range lines,
                             [[maybe_unused]] Range panels) {
#if HWY_TARGET != HWY_SCALAR
  IntegerTiles(product, operands, panels).run(lines);
#endif
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

bool suits_integer_winograd(const IntegerFilters& filters, const IntegerWeights& weights) {
  const int64_t lanes = tile_shape().lanes;
  if (dot_products().bytes || lanes == 1 || filters.groups > 1 || filters.have_zero_points ||
      filters.channels < 2 * lanes)
    return false;
  // Inputs count from 0 to 255, so the weights of each sign bound the sums.
  constexpr int32_t kMostOfOneSign = ((1 << 25) - 1) / UINT8_MAX;
  const int flip = neutral_zero_point(weights.is_signed);
  for (int64_t filter = 0; filter < filters.filters; ++filter) {
    const uint8_t* row = weights.data + filter * weights.filter_stride;
    int32_t positive = 0;
    int32_t total = 0;
    for (int64_t i = 0; i < filters.channels * filters.taps; ++i) {
      const int weight = static_cast<int8_t>(row[i] ^ flip);
      positive += std::max(weight, 0);
      total += weight;
    }
    if (std::max(positive, positive - total) > kMostOfOneSign) return false;
  }
  return true;
}

void multiply_integer_tiles(const IntegerProduct& product, const IntegerOperands& operands, Range lines,
                            Range panels) {
  NNFERRY_DISPATCH(multiply_winograd_bands)(product, operands, lines, panels);
}

}  // namespace nnferry::kernels
#endif
