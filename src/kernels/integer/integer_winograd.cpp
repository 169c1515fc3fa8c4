#include "kernels/integer/integer_winograd.h"

#include <algorithm>
#include <array>

#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/integer/integer_winograd.cpp"
#include <hwy/foreach_target.h>

#include "kernels/integer/integer_output-inl.h"
#include "kernels/integer/integer_transforms-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {
#if HWY_TARGET != HWY_SCALAR
namespace {

using TileScratch = IntegerWinogradScratch;

// Pairs of int16 on both sides.
struct TransformedFormat : PairFormat {
  using Weight = float;

  static HWY_INLINE Vector load(const Weight* weights) { return hn::Load(kFloats, weights); }
};

// Two channels of a vector of filters, as they are packed: side by side, or as one half of a capped word.
template <int kNumbers>
HWY_INLINE ShortVector load_channel_pair(const int8_t* packed, [[maybe_unused]] int64_t pair) {
  if constexpr (kNumbers == 2) {
    return hn::BitCast(kShorts, PairFormat::load(reinterpret_cast<const PairFormat::Weight*>(packed)));
  } else {
    // Each byte goes to the top of an int16, and is shifted down with its sign.
    HWY_ALIGN static constexpr int8_t kPicks[2][16] = {
        {0, 0, 1, 1, 4, 4, 5, 5, 8, 8, 9, 9, 12, 12, 13, 13},
        {2, 2, 3, 3, 6, 6, 7, 7, 10, 10, 11, 11, 14, 14, 15, 15}};
    const hn::Repartition<int8_t, Floats> bytes;
    const auto picked =
        hn::TableLookupBytes(hn::LoadU(bytes, packed), hn::LoadDup128(bytes, kPicks[pair % 2]));
    return hn::ShiftRight<8>(hn::BitCast(kShorts, picked));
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

class IntegerWinograd {
 public:
  IntegerWinograd(const IntegerProduct& product, const IntegerOperands& operands, Range panels)
      : window_(product.window),
        operands_(operands),
        panels_(panels),
        channels_(product.weights.channels),
        layout_(product.weights.layout()),
        scratch_(product),
        flip_(input_flip<PairFormat>(product)),
        numbers_(product.weights.numbers_per_word()),
        packed_(static_cast<const int8_t*>(operands.packed) + group_offset(product.weights, 0)),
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
    for (int64_t first = 0; first < scratch_.pairs; first += TileScratch::kBlockWords) {
      const Range block{first, std::min(first + TileScratch::kBlockWords, scratch_.pairs)};
      constexpr int kMostNumbers = HWY_TARGET == HWY_AVX2 ? 4 : 2;
      numbers_ == 2 ? transform_weights<2>(panel, block) : transform_weights<kMostNumbers>(panel, block);
      multiply_block(band.size(), panel, block);
    }
    for (int64_t tile = 0; tile < band.size(); ++tile)
      finish_sums(words_at(scratch_.sums) + tile * layout_.padded_width(panel), corner_of(band.begin + tile),
                  panel);
  }

  // They are eight times as large as the packed ones, so each band makes them anew.
  template <int kNumbers>
  HWY_NOINLINE void transform_weights(int64_t panel, Range block) const {
    const int64_t width = layout_.padded_width(panel);
    const int64_t tap_bytes = layout_.channels * width * kNumbers;
    const int64_t point_stride = scratch_.weight_words;
    const int8_t* const packed = packed_ + layout_.offset(panel, 0) * kNumbers;
    float* to = words_at(scratch_.weights);
    for (int64_t pair = block.begin; pair < block.end; ++pair) {
      for (int64_t filter = 0; filter < width; filter += kLanes, to += kLanes) {
        const int8_t* from = packed + (2 * pair / kNumbers * width + filter) * kNumbers;
        transform_square<3, kSpan, transform_three_weights>(
            [&](int row, int column)
                HWY_ATTR { return load_channel_pair<kNumbers>(from + (row * 3 + column) * tap_bytes, pair); },
            [&](int column, const ShortVector* points) HWY_ATTR {
              for (int row = 0; row < kSpan; ++row)
                hn::Store(hn::BitCast(kFloats, points[row]), kFloats,
                          to + (column * kSpan + row) * point_stride);
            });
      }
    }
  }

  // The sums lie as [point][tile][filter]. The next panel's packed weights are fetched meanwhile.
  void multiply_block(int64_t tiles, int64_t panel, Range block) const {
    const int64_t width = layout_.padded_width(panel);
    const int64_t panel_end = layout_.offset(panel, 0) + layout_.taps * layout_.channels * width;
    const auto* next_panel = reinterpret_cast<const char*>(packed_ + panel_end * numbers_);
    const int64_t step = layout_.taps * width * 2 / TileScratch::kPoints;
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
  int64_t numbers_;  // in a packed word
  const int8_t* packed_;
  Finisher finisher_;
};

}  // namespace
#endif

void run_integer_winograd([[maybe_unused]] const IntegerProduct& product,
                          [[maybe_unused]] const IntegerOperands& operands, [[maybe_unused]] Range lines,
                          [[maybe_unused]] Range panels) {
#if HWY_TARGET != HWY_SCALAR
  IntegerWinograd(product, operands, panels).run(lines);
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

void convolve_integer_winograd(const IntegerProduct& product, const IntegerOperands& operands, Range lines,
                               Range panels) {
  NNFERRY_DISPATCH(run_integer_winograd)(product, operands, lines, panels);
}

}  // namespace nnferry::kernels
#endif
