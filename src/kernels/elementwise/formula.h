#pragma once

#include <cstdint>
#include <vector>

#include "kernels/elementwise/elementwise.h"
#include "kernels/movement/view.h"
#include "kernels/quant/quantize.h"
#include "kernels/simd/range.h"

namespace nnferry::kernels {

// Element-wise operations that are done in one pass, a block at a time. A bool is 1 or 0.
struct Formula {
  static constexpr int kMaxValues = 32;  // inputs and instructions together

  enum class Op {
    // Unary, of a.
    kCopy,
    kNegate,
    kAbs,
    kSign,
    kFloor,
    kCeil,
    kRound,
    kSqrt,
    kHalfPower,
    kReciprocal,
    kExp,
    kLog,
    kErf,
    kSin,
    kCos,
    kTan,
    kAsin,
    kAcos,
    kAtan,
    kSoftplus,
    kSoftsign,
    kElu,
    kLeaky,
    kScale,
    kShift,
    kIsNan,
    kIsTrue,
    kNot,
    kActivate,
    kQuantize,  // gives the integer as a float
    kDequantize,
    // Binary, of a and b.
    kAdd,
    kSubtract,
    kMultiply,
    kDivide,
    kPower,
    kMin,
    kMax,
    kPrelu,
    kEqual,
    kUnequal,
    kLess,
    kLessOrEqual,
    // a ? b : c
    kWhere,
    // Only of integers: with the sign of a, and with that of b.
    kRemainder,
    kModulo,
  };

  // Values are numbered: first the inputs, then the result of each instruction.
  struct Instruction {
    Op op;
    int a = 0;
    int b = 0;
    int c = 0;
    float alpha = 0;        // of kElu, kLeaky, kScale and kShift
    Activation activation;  // of kActivate; has no slopes
    QuantParams params;     // of kQuantize and kDequantize
  };

  enum class Type { kFloat, kUint8, kInt8, kInt32, kInt64 };

  enum class Output { kFloat, kBool, kByte };  // bytes are those of a last kQuantize

  struct Input {
    View view;  // in the order of the output
    Type type = Type::kFloat;
  };

  std::vector<Input> inputs;
  std::vector<Instruction> instructions;  // the last gives the output
  Output output = Output::kFloat;
};

// Computes some elements of the output. A float output may be the memory of a dense float input.
void evaluate(const Formula& formula, const void* const* inputs, void* output, Range elements);

}  // namespace nnferry::kernels
