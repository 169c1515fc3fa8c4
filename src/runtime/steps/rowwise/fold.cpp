#include "runtime/steps/rowwise/fold.h"

#include <algorithm>
#include <type_traits>

namespace nnferry::runtime {
namespace {

template <class Total>
Total folded(FoldAxis::Operation operation, Total total, Total next) {
  using enum FoldAxis::Operation;
  using Wrapping = std::conditional_t<std::is_integral_v<Total>, uint64_t, Total>;
  if (operation == kMax) return std::max(total, next);
  if (operation == kMin) return std::min(total, next);
  const auto a = static_cast<Wrapping>(total);
  const auto b = static_cast<Wrapping>(next);
  return static_cast<Total>(operation == kSum ? a + b : a * b);
}

template <class T>
void fold_line(const FoldAxis& fold, const Call& call, int64_t line) {
  using enum FoldAxis::Result;
  using Total = std::conditional_t<std::is_integral_v<T>, int64_t, double>;
  const auto [outer, length, inner] = fold.input;
  const int64_t first = line / inner * length * inner + line % inner;
  const T* input = call.read<T>(0);
  T* output = call.write<T>(0);
  Total total = fold.operation == FoldAxis::Operation::kProduct ? 1 : 0;
  int64_t last_change = 0;
  for (int64_t done = 0; done < length; ++done) {
    const int64_t position = fold.runs_backwards ? length - 1 - done : done;
    const int64_t at = first + position * inner;
    const Total before = total;
    total = done == 0 ? Total{input[at]} : folded<Total>(fold.operation, total, input[at]);
    if (done == 0 || total != before) last_change = position;
    if (fold.result == kRunningTotals) output[at] = static_cast<T>(total);
    if (fold.result == kTotalsBefore) output[at] = static_cast<T>(before);
  }
  if (fold.result == kTotal) output[line] = static_cast<T>(total);
  if (fold.result == kPosition) call.write<int64_t>(0)[line] = last_change;
}

}  // namespace

void FoldAxis::run(const Call& call) const {
  call.split(input.outer * input.inner, input.size(), [&](kernels::Range lines) {
    with_number(type, [&]<class T>(T) {
      for (int64_t line = lines.begin; line < lines.end; ++line) fold_line<T>(*this, call, line);
    });
  });
}

}  // namespace nnferry::runtime
