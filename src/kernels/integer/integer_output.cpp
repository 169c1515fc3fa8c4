#include <cmath>

#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/integer/integer_output.cpp"
#include <hwy/foreach_target.h>

#include "kernels/integer/integer_output-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {
namespace {

HWY_INLINE IntVector as_integers(Vector bits) { return hn::BitCast(kIntegers, bits); }

HWY_INLINE Vector load_factors(const PerFilter<float>& factors, int64_t filter, int64_t count) {
  if (!factors.data) return splat(1);
  return factors.is_shared ? splat(*factors.data) : load(factors.data + filter, count);
}

HWY_INLINE IntVector load_zero_points(const PerFilter<uint8_t>& zero_points, int64_t filter, int64_t count,
                                      uint8_t flip, bool is_signed) {
  const IntVector bytes = zero_points.data && !zero_points.is_shared
                              ? hn::PromoteTo(kIntegers, load_bytes(zero_points.data + filter, count))
                              : hn::Set(kIntegers, zero_points.data ? *zero_points.data : 0);
  const IntVector sign = hn::Set(kIntegers, is_signed ? kSignBit : 0);
  return hn::Sub(hn::Xor(hn::Xor(bytes, hn::Set(kIntegers, flip)), sign), sign);
}

float largest_products(const IntegerFilters& weights) {
  return static_cast<float>(weights.channels * weights.taps * kMaxByteProduct);
}

}  // namespace

bool Finisher::only_clips() const {
  const Activation::Kind kind = epilogue_.activation.kind;
  const bool adds = epilogue_.addend || dequantized_addend_;
  return !adds && (kind == Activation::Kind::kNone || kind == Activation::Kind::kClip);
}

// sum (a - za)(w - zw) = sum a w - za sum (w - zw) - zw sum a.
void Finisher::combine_terms(const IntegerProduct& product, const IntegerOperands& operands, Range filters,
                             uint8_t flip, bool is_signed) {
  const bool is_direct = only_clips();
  const float room_for_bias = 0x1.fffp30F - largest_products(product.weights);
  const float lowest = product.output_is_signed ? INT8_MIN : 0;
  for (int64_t filter = filters.begin; filter < filters.end; filter += kLanes) {
    const int64_t count = std::min(kLanes, filters.end - filter);
    const auto set = [&](Term which, Vector x)
                         HWY_ATTR { hn::StoreU(x, kFloats, terms_ + which * row_ + filter); };
    const auto header = [&](IntegerHeader which)
                            HWY_ATTR { return hn::LoadU(kIntegers, header_ + which * row_ + filter); };
    const IntVector input_zero = load_zero_points(operands.input_zero_points, filter, count, flip, is_signed);
    // Quantizers give filters that are almost zero a bias near the limits of int32. That is added as a float.
    const Vector bias = hn::ConvertTo(kFloats, header(kBiasRow));
    const auto is_large = hn::Gt(hn::Abs(bias), splat(room_for_bias));
    const IntVector small_bias = hn::IfThenZeroElse(hn::RebindMask(kIntegers, is_large), header(kBiasRow));
    set(kOffset, hn::BitCast(kFloats, hn::Sub(small_bias, hn::Mul(input_zero, header(kCenteredSumRow)))));
    const Vector scale = hn::Mul(hn::Mul(load_factors(operands.input_scales, filter, count),
                                         load_factors(operands.weight_scales, filter, count)),
                                 load_factors({epilogue_.scale, false}, filter, count));
    Vector shift = epilogue_.shift ? load(epilogue_.shift + filter, count) : splat(-0.0F);
    shift = hn::IfThenElse(is_large, hn::MulAdd(bias, scale, shift), shift);
    set(kScale, scale);
    set(kShift, shift);
    if (product.result != IntegerProduct::Result::kBytes) continue;

    Vector step = load_factors(operands.output_scales, filter, count);
    if (operands.multipliers.data) step = hn::Div(step, load_factors(operands.multipliers, filter, count));
    const IntVector zero_point =
        load_zero_points(operands.output_zero_points, filter, count, 0, product.output_is_signed);
    const Vector low = hn::Sub(splat(lowest), hn::ConvertTo(kFloats, zero_point));
    const Vector high = hn::Add(low, splat(UINT8_MAX));
    const bool clips = is_direct && epilogue_.activation.kind == Activation::Kind::kClip;
    set(kRatio, hn::Div(is_direct ? scale : splat(1), step));
    set(kBias, is_direct ? hn::IfThenZeroElse(hn::Eq(shift, splat(0)), hn::Div(shift, step)) : splat(0));
    set(kLow, clips ? clamped(hn::Div(splat(epilogue_.activation.low), step), low, high) : low);
    set(kHigh, clips ? clamped(hn::Div(splat(epilogue_.activation.high), step), low, high) : high);
    set(kZeroPoint, hn::BitCast(kFloats, zero_point));
  }
}

// `write_tile` converts to int32 before it clamps, so nothing may be larger than that.
bool Finisher::prepare_packing(const IntegerProduct& product, Range filters) {
  constexpr float kLargest = 0x1p30F;
  const auto& sum = product.residual_sum;
  if ((HWY_TARGET != HWY_AVX3 && HWY_TARGET != HWY_AVX2) || finish_ != quantizer<false>(product))
    return false;
  if (sum && (product.residual_is_a || residual_is_signed_ ||
              !(std::abs(sum->a.scale) + std::abs(sum->b.scale) < sum->output.scale * 0x1p20F)))
    return false;
  output_flip_ = (sum ? sum->output.is_signed() : product.output_is_signed) ? kSignBit : 0;
  for (int64_t filter = filters.begin; filter < filters.end; filter += kLanes) {
    const Vector largest_sum =
        hn::Add(splat(largest_products(product.weights)),
                hn::Abs(hn::ConvertTo(kFloats, hn::LoadU(kIntegers, header_ + kBiasRow * row_ + filter))));
    const Vector largest =
        hn::MulAdd(largest_sum, hn::Abs(term(kRatio, filter)), hn::Abs(term(kBias, filter)));
    if (!hn::AllFalse(
            kFloats, hn::AndNot(hn::Lt(largest, splat(kLargest)), hn::FirstN(kFloats, filters.end - filter))))
      return false;
    const Vector zero_point = hn::ConvertTo(kFloats, as_integers(term(kZeroPoint, filter)));
    const Vector low = sum ? splat(sum->output.lowest) : hn::Add(hn::Round(term(kLow, filter)), zero_point);
    const Vector high =
        sum ? splat(sum->output.highest) : hn::Add(hn::Round(term(kHigh, filter)), zero_point);
    store_quantized(hn::Add(low, splat(output_flip_)), byte_term(kLowBytes, filter), kLanes);
    store_quantized(hn::Add(high, splat(output_flip_)), byte_term(kHighBytes, filter), kLanes);
  }
  return true;
}

void Finisher::subtract_zero_points(const Finisher& self, const SumBlock& block) {
  const int32_t* input_sums = self.input_sums_ + (block.pixels.begin - self.first_summed_);
  for (int64_t column = 0; column < block.filters.size(); column += kLanes) {
    const IntVector zero_points =
        hn::LoadU(kIntegers, self.header_ + kZeroPointRow * self.row_ + block.filters.begin + column);
    for (int64_t row = 0; row < block.pixels.size(); ++row) {
      float* sums = block.sums + row * block.stride + column;
      const IntVector excess = hn::Mul(zero_points, hn::Set(kIntegers, input_sums[row]));
      hn::Store(hn::BitCast(kFloats, hn::Sub(as_integers(hn::Load(kFloats, sums)), excess)), kFloats, sums);
    }
  }
  self.write_(self, block);
}

void Finisher::write_sums(const Finisher& self, const SumBlock& block) {
  float* output = static_cast<float*>(self.output_) + block.pixels.begin * self.stride_ + block.filters.begin;
  for_each_vector(block.filters.size(), [&](int64_t column, int64_t count) HWY_ATTR {
    const IntVector offset = as_integers(self.term(kOffset, block.filters.begin + column));
    for (int64_t row = 0; row < block.pixels.size(); ++row) {
      const IntVector sum = as_integers(hn::Load(kFloats, block.sums + row * block.stride + column));
      store(hn::BitCast(kFloats, hn::Add(sum, offset)), output + row * self.stride_ + column, count);
    }
  });
}

void Finisher::compute_floats(const SumBlock& given, float* to, int64_t stride) const {
  const SumBlock block = given;
  const int64_t addend_stride = stride_;
  const int64_t corner = block.pixels.begin * stride_ + block.filters.begin;
  Epilogue rest = epilogue_.from(corner, block.filters.begin);
  const uint8_t* residual = dequantized_addend_ ? residual_ + corner : nullptr;
  const QuantParams params = dequantized_addend_.value_or(QuantParams{});
  const float* addend = rest.addend;
  for_each_vector(block.filters.size(), [&](int64_t column, int64_t count) HWY_ATTR {
    const int64_t filter = block.filters.begin + column;
    const IntVector offset = as_integers(term(kOffset, filter));
    const Vector scale = term(kScale, filter);
    const Vector shift = term(kShift, filter);
    for (int64_t row = 0; row < block.pixels.size(); ++row) {
      const IntVector sum = as_integers(hn::Load(kFloats, block.sums + row * block.stride + column));
      Vector x = hn::Add(hn::Mul(hn::ConvertTo(kFloats, hn::Add(sum, offset)), scale), shift);
      if (addend) x = hn::Add(x, load(addend + row * addend_stride + column, count));
      if (residual) x = hn::Add(x, load_dequantized(residual + row * addend_stride + column, count, params));
      store(x, to + row * stride + column, count);
    }
  });
  if (rest.activation.kind == Activation::Kind::kNone) return;
  rest.scale = rest.shift = rest.addend = nullptr;
  HWY_NAMESPACE::finish({to, stride, to, stride, block.pixels.size(), block.filters.size()}, rest);
}

void Finisher::write_floats(const Finisher& self, const SumBlock& block) {
  float* output = static_cast<float*>(self.output_) + block.pixels.begin * self.stride_ + block.filters.begin;
  self.compute_floats(block, output, self.stride_);
}

void Finisher::write_bytes_of_floats(const Finisher& self, const SumBlock& block) {
  self.compute_floats(block, block.sums, block.stride);
  self.quantize_(self, block);
}

// It takes copies, since a store of bytes might change anything else.
template <bool kFromFloats, Finisher::Residual kResidual>
void Finisher::write_bytes(const Finisher& self, const SumBlock& given) {
  const SumBlock block = given;
  const int64_t stride = self.stride_;
  auto* const output = static_cast<uint8_t*>(self.output_);
  const uint8_t* const residual = self.residual_;
  const bool residual_is_signed = self.residual_is_signed_;
  const Combiner combiner = self.combiner_;
  for_each_vector(block.filters.size(), [&](int64_t column, int64_t count) HWY_ATTR {
    const int64_t filter = block.filters.begin + column;
    const IntVector offset = as_integers(self.term(kOffset, filter));
    const Vector ratio = self.term(kRatio, filter);
    const Vector bias = self.term(kBias, filter);
    const Vector low = self.term(kLow, filter);
    const Vector high = self.term(kHigh, filter);
    const IntVector zero_point = as_integers(self.term(kZeroPoint, filter));
    const Vector excess = hn::Sub(splat(kRounder), hn::ConvertTo(kFloats, zero_point));
    const float* sums = block.sums + column;
    int64_t at = block.pixels.begin * stride + filter;
    for (int64_t row = block.pixels.size(); row > 0; --row, sums += block.stride, at += stride) {
      Vector x = hn::Load(kFloats, sums);
      if constexpr (!kFromFloats) x = hn::ConvertTo(kFloats, hn::Add(as_integers(x), offset));
      const IntVector rounded = rounded_bits(clamped(hn::MulAdd(x, ratio, bias), low, high));
      if constexpr (kResidual == Residual::kNone) {
        store_low_bytes(hn::Add(rounded, zero_point), output + at, count);
      } else {
        const Vector own = hn::Sub(hn::BitCast(kFloats, rounded), excess);
        const Vector other = load_quantized(residual + at, count, residual_is_signed);
        store_low_bytes(kResidual == Residual::kA ? combiner.sum(other, own) : combiner.sum(own, other),
                        output + at, count);
      }
    }
  });
}

template <bool kFromFloats>
Finisher::Finish* Finisher::quantizer(const IntegerProduct& product) {
  if (!product.residual_sum) return write_bytes<kFromFloats, Residual::kNone>;
  return product.residual_is_a ? write_bytes<kFromFloats, Residual::kA>
                               : write_bytes<kFromFloats, Residual::kB>;
}

Finisher::Finisher(const IntegerProduct& product, const IntegerOperands& operands, Range filters,
                   uint8_t flip, bool is_signed)
    : terms_(reinterpret_cast<float*>(operands.scratch)),
      row_(filter_row(product.weights)),
      header_(static_cast<const int32_t*>(operands.packed)),
      output_(operands.output),
      stride_(product.weights.all_filters()),
      epilogue_(operands.epilogue),
      residual_(operands.residual),
      dequantized_addend_(product.dequantized_addend),
      fetches_(product.result == IntegerProduct::Result::kBytes),
      quantize_(quantizer<true>(product)) {
  static_assert(kHighBytes + 1 == kTermRows);
  combine_terms(product, operands, filters, flip, is_signed);
  if (const auto& sum = product.residual_sum) {
    combiner_ = Combiner(*sum);
    residual_is_signed_ = (product.residual_is_a ? sum->a : sum->b).is_signed();
  }
  if (product.result == IntegerProduct::Result::kBytes) {
    write_ = only_clips() ? quantizer<false>(product) : write_bytes_of_floats;
  } else {
    write_ = product.result == IntegerProduct::Result::kFloats ? write_floats : write_sums;
  }
  finish_ =
      product.weights.have_zero_points && !product.weights.is_depthwise() ? subtract_zero_points : write_;
  packs_rows_ = prepare_packing(product, filters);
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
