#include "runtime/steps/elementwise/formula.h"

#include "kernels/simd/float_buffer.h"
#include "runtime/call.h"

namespace nnferry::runtime {

namespace {

template <class Work>
void evaluate_all(const Work& work, int64_t size, double cost, const Call& call) {
  const void* inputs[kernels::Formula::kMaxValues];
  for (size_t position = 0; position < call.read_count(); ++position)
    inputs[position] = call.read<void>(position);
  constexpr int64_t kLine = kernels::kFloatsPerCacheLine;
  call.split(kernels::divide_up(size, kLine), cost, [&](kernels::Range lines) {
    kernels::evaluate(work, inputs, call.write<void>(0),
                      {lines.begin * kLine, std::min(lines.end * kLine, size)});
  });
}

}  // namespace

void Evaluate::run(const Call& call) const { evaluate_all(formula, size, describe().flops, call); }

void EvaluateIntegers::run(const Call& call) const {
  call.require(call.read_count() < 2 || !kernels::divides_by_zero(operation, call.read<void>(1), size),
               "integer division by zero");
  evaluate_all(operation, size, static_cast<double>(size), call);
}

}  // namespace nnferry::runtime
