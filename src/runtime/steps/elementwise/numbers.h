#pragma once

#include <cstdint>

#include "runtime/call.h"

namespace nnferry::runtime {

enum class Number { kBool, kUint8, kInt8, kUint16, kInt16, kUint32, kInt32, kInt64, kFloat, kDouble };

// Calls visit with a zero of the type. A bool is a byte.
template <class Visit>
void with_number(Number type, const Visit& visit) {
  if (type == Number::kBool || type == Number::kUint8) visit(uint8_t{});
  if (type == Number::kInt8) visit(int8_t{});
  if (type == Number::kUint16) visit(uint16_t{});
  if (type == Number::kInt16) visit(int16_t{});
  if (type == Number::kUint32) visit(uint32_t{});
  if (type == Number::kInt32) visit(int32_t{});
  if (type == Number::kInt64) visit(int64_t{});
  if (type == Number::kFloat) visit(float{});
  if (type == Number::kDouble) visit(double{});
}

// Floats are truncated, and integers wrap around.
struct ConvertNumbers {
  Number from;
  Number to;
  int64_t count;

  Description describe() const { return {"cast"}; }
  void run(const Call& call) const;
};

// Floats that differ in each run.
struct DrawRandom {
  int64_t count;
  bool is_normal;
  float first;   // the mean, or the lower bound
  float second;  // the deviation, or the upper bound

  Description describe() const { return {"random"}; }
  void run(const Call& call) const;
};

}  // namespace nnferry::runtime
