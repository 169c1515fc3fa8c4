#include "kernels/integer/integer_product.h"

#include <algorithm>
#include <cstring>
#include <type_traits>

#include "kernels/conv/window_part.h"
#include "kernels/integer/capped_pairs.h"
#include "kernels/integer/integer_depthwise.h"
#include "kernels/integer/integer_winograd.h"
#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/integer/integer_product.cpp"
#include <hwy/foreach_target.h>

#include "kernels/conv/bands-inl.h"
#include "kernels/integer/integer_formats-inl.h"
#include "kernels/integer/integer_output-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {
namespace {

// Its offsets count the pixels of a band.
template <class Format>
struct IntegerOutput {
  const Finisher* finisher;
  int64_t first_pixel;
  Range filters;
  int32_t* input_sums;  // if not null, the filter is that of ones, and its sums go here
  std::span<const ExcessWeight> excess = {};
  const uint8_t* input = nullptr;  // of the band, for those
  int64_t input_stride = 0;

  template <int kRows, int kVectors>
  HWY_INLINE void fetch_ahead(int64_t pixel) const {
    finisher->fetch(first_pixel + pixel, kRows, filters.begin);
  }

  void finish_band(Range /*pixels*/) const {}

  template <int kRows, int kVectors, class Tile, class Place>
  HWY_INLINE void finish_tile(const Tile& tile, const Place& place) const {
    if (kVectors == 1 && input_sums) {
#pragma GCC unroll 6
      for (int row = 0; row < kRows; ++row)
        input_sums[place(row)] = hn::GetLane(hn::BitCast(kIntegers, tile.sums[row]));
      return;
    }
#if HWY_TARGET == HWY_AVX2
    if (std::is_same_v<Format, CappedFormat> && !excess.empty()) {
      HWY_ALIGN float sums[kRows * kVectors * kLanes];
      tile.store_to(sums);
      return finish_with_excess<kRows, kVectors>(sums, place(0));
    }
#endif
    // Shorter tiles are rare, and not worth their code.
    constexpr bool kIsCommon = kIsUsualFormat<Format> && kRows >= kTileRows - 1;
    finisher->finish_tile<kRows, kVectors, kIsCommon>(tile.sums, first_pixel + place(0), kRows, filters);
  }

  template <int kRows, int kVectors>
  HWY_NOINLINE void finish_with_excess(float* sums, int64_t pixel) const {
    constexpr int64_t kWidth = kVectors * kLanes;
    const int64_t stride = input_stride;
    const uint8_t* rows = input + pixel * stride;
    for (const ExcessWeight weight : excess) {
#pragma GCC unroll 6
      for (int row = 0; row < kRows; ++row) {
        uint32_t sum;
        std::memcpy(&sum, sums + row * kWidth + weight.column, sizeof(sum));
        sum += rows[row * stride + weight.channel] * weight.value;
        std::memcpy(sums + row * kWidth + weight.column, &sum, sizeof(sum));
      }
    }
    Vector tile[kRows * kVectors];
#pragma GCC unroll 12
    for (int i = 0; i < kRows * kVectors; ++i) tile[i] = hn::Load(kFloats, sums + i * kLanes);
    finisher->finish_tile<kRows, kVectors, kRows >= kTileRows - 1>(tile, first_pixel + pixel, kRows, filters);
  }
};

template <class Number>
HWY_INLINE void copy_numbers(const uint8_t* __restrict from, int64_t count, uint8_t flip,
                             Number* __restrict to) {
  for (int64_t i = 0; i < count; ++i) to[i] = static_cast<uint8_t>(from[i] ^ flip);
}

template <class Format>
class IntegerBands {
 public:
  IntegerBands(const IntegerProduct& product, const IntegerOperands& operands, Range panels)
      : product_(product),
        operands_(operands),
        panels_(panels),
        layout_(product.weights.layout()),
        scratch_(product),
        flip_(input_flip<Format>(product)),
        pixel_bytes_(std::max(product.input_stride, product.weights.groups * product.weights.channels)),
        pixel_numbers_(product.weights.groups * layout_.channels * Format::kNumbers),
        finisher_(product, operands,
                  {layout_.filters_of(panels.begin).begin,
                   (product.weights.groups - 1) * layout_.filters + layout_.filters_of(panels.end - 1).end},
                  flip_, Format::kInputIsSigned) {
    pad(numbers_at(scratch_.padding), 1);
  }

  void run(Range lines) {
    const Window& window = product_.window;
    for_each_band(window, lines, scratch_.lines, [&](int64_t image, Range band) HWY_ATTR {
      const Range inputs = inputs_under(window.y, band);
      Convolution convolution{{1, part_of(window.y, band), window.x}, layout_, pixel_bytes_ / kWordBytes, 1};
      const void* words =
          operands_.input + (image * window.y.input + inputs.begin) * window.x.input * pixel_bytes_;
      if (!reads_in_place()) {
        words = convert(image, inputs);
        convolution.input_stride = pixel_numbers_ / Format::kNumbers;
        convolution.window.x.input = scratch_.line_pixels;
        convolution.window.x.pad_begin -= scratch_.margin;
      }
      const int64_t first_pixel = (image * window.y.output + band.begin) * window.x.output;
      for (int64_t group = 0; group < product_.weights.groups; ++group)
        multiply(convolution, static_cast<const float*>(words) + group * layout_.channels, group,
                 first_pixel);
    });
  }

 private:
  using Number = typename Format::Number;

  Number* numbers_at(int64_t offset) const { return reinterpret_cast<Number*>(operands_.scratch + offset); }

  bool reads_in_place() const {
    const auto address = reinterpret_cast<uintptr_t>(operands_.input);
    return sizeof(Number) == 1 && flip_ == 0 && !product_.input_is_planar && address % kWordBytes == 0 &&
           product_.weights.channels % kWordBytes == 0 && pixel_bytes_ % kWordBytes == 0;
  }

  void pad(Number* to, int64_t pixels) const {
    const uint8_t* zero_point = operands_.input_zero_points.data;
    std::fill_n(to, pixels * pixel_numbers_, static_cast<uint8_t>((zero_point ? *zero_point : 0) ^ flip_));
  }

  // Makes words of some lines of an image. The numbers that fill up a word meet weights of zero.
  const Number* convert(int64_t image, Range lines) const {
    const int64_t width = product_.window.x.input;
    const int64_t height = product_.window.y.input;
    const int64_t run = scratch_.line_pixels == width ? lines.size() : 1;
    Number* to = numbers_at(scratch_.words);
    for (int64_t line = lines.begin; line < lines.end; line += run) {
      pad(to, scratch_.margin);
      Number* middle = to + scratch_.margin * pixel_numbers_;
      const uint8_t* picture = operands_.input + image * height * width * pixel_bytes_;
      if (product_.input_is_planar) {
        convert_planes(picture + line * width, height * width, run * width, middle);
      } else {
        convert_pixels(picture + line * width * pixel_bytes_, run * width, middle);
      }
      pad(middle + width * pixel_numbers_, scratch_.line_pixels - scratch_.margin - width);
      to += run * scratch_.line_pixels * pixel_numbers_;
    }
    return numbers_at(scratch_.words);
  }

  void convert_pixels(const uint8_t* from, int64_t pixels, Number* to) const {
    const int64_t channels = product_.weights.channels;
    const int64_t groups = product_.weights.groups;
    if (pixel_bytes_ == pixel_numbers_ && groups * channels == pixel_bytes_)
      return copy_numbers(from, pixels * pixel_bytes_, flip_, to);
    for (int64_t pixel = 0; pixel < pixels; ++pixel, from += pixel_bytes_) {
      for (int64_t group = 0; group < groups; ++group, to += layout_.channels * Format::kNumbers)
        copy_numbers(from + group * channels, channels, flip_, to);
    }
  }

  void convert_planes(const uint8_t* from, int64_t plane, int64_t pixels, Number* to) const {
    const int64_t channels = product_.weights.channels;
    if (channels <= Format::kNumbers) {
      std::array<const uint8_t*, Format::kNumbers> parts;
      for (int64_t i = 0; i < Format::kNumbers; ++i) parts[i] = from + i % channels * plane;
      return interleave<Format>(parts, pixels, flip_, to);
    }
    const int64_t step = pixel_numbers_;
    const uint8_t flip = flip_;
    for (int64_t channel = 0; channel < channels; ++channel, from += plane) {
      for (int64_t pixel = 0; pixel < pixels; ++pixel)
        to[pixel * step + channel] = static_cast<uint8_t>(from[pixel] ^ flip);
    }
  }

  void multiply(const Convolution& convolution, const float* words, int64_t group, int64_t first_pixel) {
    const IntegerFilters& weights = product_.weights;
    const int64_t first_filter = group * weights.filters;
    if (weights.have_zero_points) {
      auto* input_sums = reinterpret_cast<int32_t*>(operands_.scratch + scratch_.input_sums);
      Convolution summing = convolution;
      summing.layout = layout_of_ones(weights);
      convolve(summing, words, weights.groups, {0, 1}, {&finisher_, first_pixel, {}, input_sums});
      finisher_.set_input_sums(input_sums, first_pixel);
    }
    convolve(convolution, words, group, panels_,
             {&finisher_, first_pixel, {first_filter, first_filter}, nullptr});
  }

  HWY_NOINLINE void convolve(const Convolution& convolution, const float* words, int64_t group, Range panels,
                             const IntegerOutput<Format>& output) const {
    const uint8_t* weights =
        static_cast<const uint8_t*>(operands_.packed) + group_offset(product_.weights, group);
    const WordOperands<Format> operands{words, reinterpret_cast<const typename Format::Weight*>(weights),
                                        reinterpret_cast<const float*>(numbers_at(scratch_.padding)),
                                        *numbers_at(scratch_.padding) == 0};
    const auto output_of = [&](int64_t panel, int64_t /*block*/) {
      const Range filters = convolution.layout.filters_of(panel);
      IntegerOutput<Format> part = output;
      part.filters = {output.filters.begin + filters.begin, output.filters.begin + filters.end};
      if (product_.weights.excess_weights > 0 && !output.input_sums) {
        const int32_t* excess =
            static_cast<const int32_t*>(operands_.packed) + excess_offset(product_.weights);
        part.excess = excess_of(excess, layout_.panels(), panel);
        part.input = reinterpret_cast<const uint8_t*>(words);
        part.input_stride = convolution.input_stride * kWordBytes;
      }
      return part;
    };
    convolve_words<Format>(convolution, operands, {0, convolution.window.output_pixels()}, panels, output_of);
  }

  const IntegerProduct& product_;
  const IntegerOperands& operands_;
  Range panels_;
  PackedLayout layout_;
  DenseScratch scratch_;
  uint8_t flip_;
  int64_t pixel_bytes_;    // in the input
  int64_t pixel_numbers_;  // once converted
  Finisher finisher_;
};

}  // namespace

void multiply_integer_bands(const IntegerProduct& product, const IntegerOperands& operands, Range lines,
                            Range panels) {
#if HWY_TARGET == HWY_AVX2
  if (product.weights.excess_weights) return IntegerBands<CappedFormat>(product, operands, panels).run(lines);
#endif
  with_integer_format(product.weights, [&](auto format) HWY_ATTR {
    IntegerBands<decltype(format)>(product, operands, panels).run(lines);
  });
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

void multiply_integers(const IntegerProduct& product, const IntegerOperands& operands, Range lines,
                       Range panels) {
  if (lines.size() == 0) return;
  if (product.weights.is_depthwise()) return filter_integers(product, operands, lines);
  if (product.uses_winograd())
    return behind_gate<LinkGate::kIntegerWinograd, convolve_integer_winograd>()(product, operands, lines,
                                                                                panels);
  NNFERRY_DISPATCH(multiply_integer_bands)(product, operands, lines, panels);
}

}  // namespace nnferry::kernels
#endif
