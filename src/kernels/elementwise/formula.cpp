#include "kernels/elementwise/formula.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "kernels/simd/targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/elementwise/formula.cpp"
#include <hwy/foreach_target.h>

#include "kernels/quant/quantize-inl.h"
#include "kernels/simd/math-inl.h"

HWY_BEFORE_NAMESPACE();
namespace nnferry::kernels::HWY_NAMESPACE {
namespace {

using math::splat;
using Op = Formula::Op;

constexpr int64_t kBlock = 256;

HWY_INLINE Vector truth(hn::Mask<Floats> mask) { return hn::IfThenElseZero(mask, splat(1)); }

HWY_INLINE Vector below_zero(Vector x, Vector instead) {
  return hn::IfThenElse(hn::Lt(x, splat(0)), instead, x);
}

HWY_INLINE Vector softplus(Vector x) {
  // log(1 + e), with the part of e that the sum rounds away added back.
  const Vector e = math::exp(hn::Neg(hn::Abs(x)));
  const Vector sum = hn::Add(e, splat(1));
  const Vector lost = hn::Div(hn::Sub(e, hn::Sub(sum, splat(1))), sum);
  return hn::Add(math::at_least(x, 0), hn::Add(math::log(sum), lost));
}

template <Op kOp>
HWY_INLINE Vector compute(Vector a, Vector b, Vector c, Vector alpha) {
  using enum Formula::Op;
  const Vector zero = splat(0);
  if constexpr (kOp == kCopy) return a;
  if constexpr (kOp == kNegate) return hn::Neg(a);
  if constexpr (kOp == kAbs) return hn::Abs(a);
  if constexpr (kOp == kSign) return hn::IfThenElse(hn::Gt(a, zero), splat(1), below_zero(a, splat(-1)));
  if constexpr (kOp == kFloor) return hn::Floor(a);
  if constexpr (kOp == kCeil) return hn::Ceil(a);
  if constexpr (kOp == kSqrt) return hn::Sqrt(a);
  if constexpr (kOp == kHalfPower) return hn::Abs(hn::IfThenElse(hn::IsInf(a), a, hn::Sqrt(a)));
  if constexpr (kOp == kReciprocal) return hn::Div(splat(1), a);
  if constexpr (kOp == kExp) return math::exp(a);
  if constexpr (kOp == kLog) return math::log(a);
  if constexpr (kOp == kErf) return math::erf(a);
  if constexpr (kOp == kSoftplus) return softplus(a);
  if constexpr (kOp == kSoftsign) return hn::Div(a, hn::Add(hn::Abs(a), splat(1)));
  if constexpr (kOp == kElu) return below_zero(a, hn::Mul(alpha, math::expm1(math::at_most(a, 0))));
  if constexpr (kOp == kLeaky) return below_zero(a, hn::Mul(alpha, a));
  if constexpr (kOp == kScale) return hn::Mul(a, alpha);
  if constexpr (kOp == kShift) return hn::Add(a, alpha);
  if constexpr (kOp == kIsNan) return truth(hn::IsNaN(a));
  if constexpr (kOp == kIsTrue) return truth(hn::Not(hn::Eq(a, zero)));
  if constexpr (kOp == kNot) return truth(hn::Eq(a, zero));
  if constexpr (kOp == kAdd) return hn::Add(a, b);
  if constexpr (kOp == kSubtract) return hn::Sub(a, b);
  if constexpr (kOp == kMultiply) return hn::Mul(a, b);
  if constexpr (kOp == kDivide) return hn::Div(a, b);
  if constexpr (kOp == kMin) return hn::IfThenElse(hn::Or(hn::Lt(b, a), hn::IsNaN(b)), b, a);
  if constexpr (kOp == kMax) return hn::IfThenElse(hn::Or(hn::Gt(b, a), hn::IsNaN(b)), b, a);
  if constexpr (kOp == kPrelu) return below_zero(a, hn::Mul(a, b));
  if constexpr (kOp == kEqual) return truth(hn::Eq(a, b));
  if constexpr (kOp == kUnequal) return truth(hn::Not(hn::Eq(a, b)));
  if constexpr (kOp == kLess) return truth(hn::Lt(a, b));
  if constexpr (kOp == kLessOrEqual) return truth(hn::Le(a, b));
  return hn::IfThenElse(hn::Eq(a, zero), c, b);
}

template <bool kIsCosine>
HWY_INLINE void apply_sine(const float* angles, float* to, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) {
    const Vector x = load(angles + i, kLanes);
    store(math::sine(x, kIsCosine ? 1 : 0), to + i, kLanes);
    // The sum inside loses the sign of a zero.
    const auto is_usual =
        hn::And(hn::Lt(hn::Abs(x), splat(math::kLargestAngle)), hn::Gt(hn::Abs(x), splat(0)));
    if (hn::AllTrue(kFloats, is_usual)) continue;
    HWY_ALIGN float lanes[kLanes];
    hn::Store(x, kFloats, lanes);
    for (int64_t lane = 0; lane < kLanes; ++lane) {
      const float angle = lanes[lane];
      if (angle == 0 || std::abs(angle) >= math::kLargestAngle)
        to[i + lane] = kIsCosine ? std::cos(angle) : std::sin(angle);
    }
  }
}

// The operands and the result are padded to whole vectors.
template <Op kOp>
void apply(const Formula::Instruction& instruction, const float* const* values, float* to, int64_t count) {
  const float* a = values[instruction.a];
  const float* b = values[instruction.b];
  const float* c = values[instruction.c];
  if constexpr (kOp == Op::kActivate) {
    const int64_t whole = round_up(count, kLanes);
    finish({a, whole, to, whole, 1, whole}, {.activation = instruction.activation});
  } else if constexpr (kOp == Op::kQuantize || kOp == Op::kDequantize) {
    const QuantParams params = instruction.params;
    for (int64_t i = 0; i < count; i += kLanes) {
      const Vector x = load(a + i, kLanes);
      store(kOp == Op::kQuantize ? round_and_offset(hn::Div(x, splat(params.scale)), params)
                                 : hn::Mul(hn::Sub(x, splat(params.zero_point)), splat(params.scale)),
            to + i, kLanes);
    }
  } else if constexpr (kOp == Op::kSin || kOp == Op::kCos) {
    apply_sine<kOp == Op::kCos>(a, to, count);
  } else if constexpr ((kOp >= Op::kTan && kOp <= Op::kAtan) || kOp == Op::kPower || kOp == Op::kRound) {
    for (int64_t i = 0; i < count; ++i) {
      if (kOp == Op::kTan) to[i] = std::tan(a[i]);
      if (kOp == Op::kAsin) to[i] = std::asin(a[i]);
      if (kOp == Op::kAcos) to[i] = std::acos(a[i]);
      if (kOp == Op::kAtan) to[i] = std::atan(a[i]);
      if (kOp == Op::kPower) to[i] = std::pow(a[i], b[i]);
      if (kOp == Op::kRound) to[i] = std::nearbyint(a[i]);
    }
    std::fill(to + count, to + round_up(count, kLanes), 0.0F);
  } else {
    const Vector alpha = splat(instruction.alpha);
    for (int64_t i = 0; i < count; i += kLanes) {
      store(compute<kOp>(load(a + i, kLanes), load(b + i, kLanes), load(c + i, kLanes), alpha), to + i,
            kLanes);
    }
  }
}

template <size_t... kOps>
constexpr auto appliers(std::index_sequence<kOps...> /*ops*/) {
  return std::array{&apply<static_cast<Op>(kOps)>...};
}
constexpr auto kAppliers = appliers(std::make_index_sequence<static_cast<size_t>(Op::kWhere) + 1>());

template <class Element>
HWY_INLINE void gather_run(const Element* from, int64_t stride, int64_t count, float* to) {
  if (stride == 0) {
    const Vector value = splat(static_cast<float>(*from));
    for (int64_t i = 0; i < count; i += kLanes) store(value, to + i, kLanes);
  } else if (stride == 1) {
    for (int64_t i = 0; i < count; ++i) to[i] = static_cast<float>(from[i]);
  } else {
    for (int64_t i = 0; i < count; ++i) to[i] = static_cast<float>(from[i * stride]);
  }
}

// May write up to a vector too much.
template <class Element>
void gather_as(const View& view, const void* data, Range elements, float* to) {
  const size_t depth = view.loops.size();
  const View::Loop inner = depth > 0 ? view.loops[depth - 1] : View::Loop{1, 0};
  const View::Loop outer = depth > 1 ? view.loops[depth - 2] : View::Loop{1, 0};
  for (int64_t next = elements.begin; next < elements.end;) {
    int64_t column = next % inner.size;
    const Element* from = static_cast<const Element*>(data) + view.position(next - column);
    const int64_t rows = outer.size - next / inner.size % outer.size;
    for (int64_t row = 0; row < rows && next < elements.end; ++row, column = 0) {
      const int64_t count = std::min(inner.size - column, elements.end - next);
      gather_run(from + row * outer.stride + column * inner.stride, inner.stride, count,
                 to + (next - elements.begin));
      next += count;
    }
  }
}

// Hands out the blocks of one input as floats, from its own memory where it can.
class Reader {
 public:
  void open(const Formula::Input& input, const void* data, Range elements, float* scratch) {
    input_ = &input;
    data_ = data;
    scratch_ = scratch;
    const View::Loops& loops = input.view.loops;
    in_place_ = input.type == Formula::Type::kFloat && !loops.empty() && loops.back().stride == 1;
    period_ = !loops.empty() && loops[0].stride == 0 ? input.view.size() / loops[0].size : 0;
    if (period_ > kBlock) period_ = 0;
    if (period_ > 0) {
      first_ = elements.begin;
      gather({first_, first_ + std::min(elements.size(), kBlock + period_)});
    }
  }

  const float* read(Range block) const {
    if (period_ == 1) return scratch_;
    if (period_ > 0) return scratch_ + (block.begin - first_) % period_;
    if (in_place_ && block.size() % kLanes == 0) {
      const View& view = input_->view;
      const auto* floats = static_cast<const float*>(data_);
      if (view.loops.size() == 1) return floats + view.offset + block.begin;
      const int64_t run = view.loops.back().size;
      if (block.begin % run + block.size() <= run) return floats + view.position(block.begin);
    }
    gather(block);
    return scratch_;
  }

 private:
  void gather(Range elements) const {
    using enum Formula::Type;
    const View& view = input_->view;
    if (input_->type == kFloat) gather_as<float>(view, data_, elements, scratch_);
    if (input_->type == kUint8) gather_as<uint8_t>(view, data_, elements, scratch_);
    if (input_->type == kInt8) gather_as<int8_t>(view, data_, elements, scratch_);
    if (input_->type == kInt32) gather_as<int32_t>(view, data_, elements, scratch_);
    if (input_->type == kInt64) gather_as<int64_t>(view, data_, elements, scratch_);
    store(splat(0), scratch_ + elements.size(), kLanes);
  }

  const Formula::Input* input_;
  const void* data_;
  float* scratch_;
  int64_t period_;  // if positive, the input repeats with this period, and the scratch holds all of it
  int64_t first_;
  bool in_place_;
};

}  // namespace

void evaluate_blocks(const Formula& formula, const void* const* inputs, void* output, Range elements) {
  HWY_ALIGN float scratch[Formula::kMaxValues][2 * kBlock + kLanes];
  Reader readers[Formula::kMaxValues];
  const float* values[Formula::kMaxValues];
  const size_t input_count = formula.inputs.size();
  const size_t last = input_count + formula.instructions.size() - 1;
  for (size_t i = 0; i < input_count; ++i)
    readers[i].open(formula.inputs[i], inputs[i], elements, scratch[i]);

  const Formula::Instruction& ending = formula.instructions.back();
  const bool quantizes = formula.output == Formula::Output::kByte;
  for (int64_t begin = elements.begin; begin < elements.end; begin += kBlock) {
    const int64_t count = std::min(kBlock, elements.end - begin);
    const bool direct = formula.output == Formula::Output::kFloat && count % kLanes == 0;
    for (size_t i = 0; i < input_count; ++i) values[i] = readers[i].read({begin, begin + count});
    for (size_t i = input_count; i <= last; ++i) {
      const Formula::Instruction& instruction = formula.instructions[i - input_count];
      if (i == last && quantizes) break;
      float* to = i == last && direct ? static_cast<float*>(output) + begin : scratch[i];
      kAppliers[static_cast<size_t>(instruction.op)](instruction, values, to, count);
      values[i] = to;
    }
    if (formula.output == Formula::Output::kBool) {
      uint8_t* to = static_cast<uint8_t*>(output) + begin;
      for (int64_t i = 0; i < count; ++i) to[i] = scratch[last][i] != 0;
    } else if (quantizes) {
      quantize_run(values[ending.a], count, ending.params, static_cast<uint8_t*>(output) + begin);
    } else if (!direct) {
      std::copy_n(scratch[last], count, static_cast<float*>(output) + begin);
    }
  }
}

}  // namespace nnferry::kernels::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace nnferry::kernels {

void evaluate(const Formula& formula, const void* const* inputs, void* output, Range elements) {
  NNFERRY_DISPATCH(evaluate_blocks)(formula, inputs, output, elements);
}

}  // namespace nnferry::kernels
#endif
