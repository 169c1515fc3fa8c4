// A word holds one channel of the pixels above each other, so that one dot product covers a column of the
// window, or a part of one.
#include "kernels/integer/integer_depthwise.h"

#include <cstring>

#include "kernels/conv/window_part.h"
#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/integer/integer_depthwise.cpp"
#include <hwy/foreach_target.h>

#include "kernels/integer/integer_formats-inl.h"
#include "kernels/integer/integer_output-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {
namespace {

template <class Format>
class DepthwiseStrips {
 public:
  DepthwiseStrips(const IntegerProduct& product, const IntegerOperands& operands)
      : y_(product.window.y),
        x_(product.window.x),
        channels_(product.weights.groups),
        weight_row_(filter_row(product.weights)),
        flip_(input_flip<Format>(product)),
        scratch_(product),
        input_(operands.input),
        weights_(static_cast<const float*>(operands.packed) + kHeaderRows * weight_row_),
        padding_(operands.scratch + scratch_.padding),
        words_(reinterpret_cast<float*>(operands.scratch + scratch_.words)),
        finisher_(product, operands, {0, channels_}, flip_, Format::kInputIsSigned) {
    const PerFilter<uint8_t>& zero_points = operands.input_zero_points;
    std::memset(padding_, zero_points.data ? *zero_points.data : 0, scratch_.span * channels_);
    for (int64_t pixel = 0; !zero_points.is_shared && pixel < scratch_.span; ++pixel)
      std::memcpy(padding_ + pixel * channels_, zero_points.data, channels_);
  }

  void run(Range lines) const {
    for (int64_t first = 0; first < x_.output; first += scratch_.pixels) {
      const Range strip{first, std::min(first + scratch_.pixels, x_.output)};
      const Range inputs = inputs_under(x_, strip);
      const int64_t before = std::clamp<int64_t>(inputs.begin - x_.origin(first), 0, scratch_.span);
      pad({0, before});
      pad({before + inputs.size(), scratch_.span});
      for (int64_t line = lines.begin; line < lines.end; ++line) {
        gather(line, inputs, before);
        for (int64_t pixel = 0; pixel < strip.size(); pixel += kPixels) {
          const int64_t start = line * x_.output + first + pixel;
          const Range pixels{start, start + std::min<int64_t>(kPixels, strip.size() - pixel)};
          for (int64_t channel = 0; channel < channels_; channel += kMostVectors * kLanes)
            multiply<kMostVectors>(words_ + pixel * x_.stride * channels_, pixels,
                                   {channel, std::min(channel + kMostVectors * kLanes, channels_)});
        }
      }
    }
  }

 private:
  static constexpr int kPixels = DepthwiseScratch::kTilePixels;
  static constexpr int kMostVectors = kTileVectors == 4 ? 4 : 1;  // with 32 registers, or 16
  using Parts = std::array<const uint8_t*, Format::kNumbers>;

  HWY_NOINLINE void write_words(const Parts& parts, int64_t layer, Range pixels) const {
    interleave<Format>(parts, pixels.size() * channels_, flip_,
                       words_ + layer * scratch_.layer_words + pixels.begin * channels_);
  }

  void pad(Range pixels) const {
    Parts parts;
    parts.fill(padding_);
    for (int64_t layer = 0; layer < scratch_.layers; ++layer) write_words(parts, layer, pixels);
  }

  void gather(int64_t line, Range inputs, int64_t before) const {
    const int64_t top = line / y_.output * y_.input;
    const int64_t origin = y_.origin(line % y_.output);
    for (int64_t layer = 0, tap = 0; layer < scratch_.layers; ++layer) {
      Parts parts;
      for (const uint8_t*& part : parts) {
        const int64_t row = origin + tap * y_.dilation;
        const bool is_read = tap++ < y_.taps && inside(row, y_.input);
        part = is_read ? input_ + ((top + row) * x_.input + inputs.begin) * channels_ : padding_;
      }
      write_words(parts, layer, {before, before + inputs.size()});
    }
  }

  template <int kVectors>
  HWY_INLINE void multiply(const float* words, Range pixels, Range channels) const {
    if constexpr (kVectors > 1) {
      if (channels.size() <= (kVectors - 1) * kLanes) return multiply<kVectors - 1>(words, pixels, channels);
    }
    multiply_exactly<kVectors>(words + channels.begin, pixels, channels);
  }

  // A tile may reach beyond the strip, and a vector beyond the channels. Those sums are not used.
  template <int kVectors>
  HWY_NOINLINE void multiply_exactly(const float* words, Range pixels, Range channels) const {
    const int64_t step = x_.stride * channels_;
    const int64_t tap_step = x_.dilation * channels_;
    Vector sums[kPixels * kVectors];
#pragma GCC unroll 28
    for (int i = 0; i < kPixels * kVectors; ++i) sums[i] = hn::Zero(kFloats);
    const float* weights = weights_ + channels.begin;
    for (int64_t layer = 0; layer < scratch_.layers; ++layer, words += scratch_.layer_words) {
      for (int64_t tap = 0; tap < x_.taps; ++tap, weights += weight_row_) {
        const float* from = words + tap * tap_step;
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v) {
          const Vector column = hn::Load(kFloats, weights + v * kLanes);
#pragma GCC unroll 7
          for (int i = 0; i < kPixels; ++i)
            sums[i * kVectors + v] =
                Format::add(sums[i * kVectors + v], load(from + i * step + v * kLanes, kLanes), column);
        }
      }
    }
    finisher_.finish_tile<kPixels, kVectors, kIsUsualFormat<Format>>(sums, pixels.begin, pixels.size(),
                                                                     channels);
  }

  WindowAxis y_;
  WindowAxis x_;
  int64_t channels_;
  int64_t weight_row_;
  uint8_t flip_;
  DepthwiseScratch scratch_;
  const uint8_t* input_;
  const float* weights_;
  uint8_t* padding_;
  float* words_;
  Finisher finisher_;
};

}  // namespace

void filter_strips(const IntegerProduct& product, const IntegerOperands& operands, Range lines) {
  with_integer_format(product.weights, [&](auto format) HWY_ATTR {
    DepthwiseStrips<decltype(format)>(product, operands).run(lines);
  });
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

void filter_integers(const IntegerProduct& product, const IntegerOperands& operands, Range lines) {
  NNFERRY_DISPATCH(filter_strips)(product, operands, lines);
}

}  // namespace nnferry::kernels
#endif
