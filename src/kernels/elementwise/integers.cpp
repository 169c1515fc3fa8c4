#include "kernels/elementwise/integers.h"

#include <algorithm>

namespace nnferry::kernels {
namespace {

constexpr int64_t kBlock = 256;

template <class Visit>
void with_integer(Formula::Type type, const Visit& visit) {
  if (type == Formula::Type::kUint8) visit(uint8_t{});
  if (type == Formula::Type::kInt8) visit(int8_t{});
  if (type == Formula::Type::kInt32) visit(int32_t{});
  if (type == Formula::Type::kInt64) visit(int64_t{});
}

// The result replaces `a`.
void apply(Formula::Op op, int64_t* a, const int64_t* b, const int64_t* c, int64_t count) {
  using enum Formula::Op;
  const auto each = [&](auto formula) {
    for (int64_t i = 0; i < count; ++i) a[i] = static_cast<int64_t>(formula(i));
  };
  const auto wrapping = [](int64_t value) { return static_cast<uint64_t>(value); };
  if (op == kNegate) each([&](int64_t i) { return -wrapping(a[i]); });
  if (op == kAbs) each([&](int64_t i) { return a[i] < 0 ? -wrapping(a[i]) : wrapping(a[i]); });
  if (op == kAdd) each([&](int64_t i) { return wrapping(a[i]) + wrapping(b[i]); });
  if (op == kSubtract) each([&](int64_t i) { return wrapping(a[i]) - wrapping(b[i]); });
  if (op == kMultiply) each([&](int64_t i) { return wrapping(a[i]) * wrapping(b[i]); });
  // Dividing the lowest integer by -1 would overflow.
  const auto remainder = [&](int64_t i) { return b[i] == -1 ? 0 : a[i] % b[i]; };
  if (op == kDivide) each([&](int64_t i) { return b[i] == -1 ? -wrapping(a[i]) : wrapping(a[i] / b[i]); });
  if (op == kRemainder) each(remainder);
  if (op == kModulo)
    each(
        [&](int64_t i) { return remainder(i) + (remainder(i) != 0 && (a[i] < 0) != (b[i] < 0) ? b[i] : 0); });
  if (op == kMin) each([&](int64_t i) { return std::min(a[i], b[i]); });
  if (op == kMax) each([&](int64_t i) { return std::max(a[i], b[i]); });
  if (op == kEqual) each([&](int64_t i) { return a[i] == b[i]; });
  if (op == kLess) each([&](int64_t i) { return a[i] < b[i]; });
  if (op == kLessOrEqual) each([&](int64_t i) { return a[i] <= b[i]; });
  if (op == kWhere) each([&](int64_t i) { return a[i] != 0 ? b[i] : c[i]; });
}

}  // namespace

bool divides_by_zero(const IntegerOperation& operation, const void* divisors, int64_t size) {
  using enum Formula::Op;
  if (operation.op != kDivide && operation.op != kRemainder && operation.op != kModulo) return false;
  bool found = false;
  with_integer(operation.operands[1].type, [&]<class T>(T) {
    const T* first = static_cast<const T*>(divisors);
    found = std::count(first, first + (operation.operands[1].is_scalar ? 1 : size), 0) > 0;
  });
  return found;
}

void evaluate(const IntegerOperation& operation, const void* const* inputs, void* output, Range elements) {
  int64_t values[3][kBlock];
  for (int64_t begin = elements.begin; begin < elements.end; begin += kBlock) {
    const int64_t count = std::min(kBlock, elements.end - begin);
    for (int i = 0; i < operation.operand_count; ++i) {
      with_integer(operation.operands[i].type, [&]<class T>(T) {
        const T* from = static_cast<const T*>(inputs[i]);
        operation.operands[i].is_scalar ? std::fill_n(values[i], count, *from)
                                        : std::copy_n(from + begin, count, values[i]);
      });
    }
    apply(operation.op, values[0], values[1], values[2], count);
    with_integer(operation.result,
                 [&]<class T>(T) { std::copy_n(values[0], count, static_cast<T*>(output) + begin); });
  }
}

}  // namespace nnferry::kernels
