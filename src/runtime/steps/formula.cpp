#include "runtime/steps/formula.h"

#include "kernels/float_buffer.h"
#include "runtime/call.h"

namespace nnferry::runtime {

void Evaluate::run(const Call& call) const {
  const void* inputs[kernels::Formula::kMaxValues];
  for (size_t position = 0; position < call.read_count(); ++position)
    inputs[position] = call.read<void>(position);
  constexpr int64_t kLine = kernels::kFloatsPerCacheLine;
  call.split(kernels::divide_up(size, kLine), describe().flops, [&](kernels::Range lines) {
    kernels::evaluate(formula, inputs, call.write<void>(0),
                      {lines.begin * kLine, std::min(lines.end * kLine, size)});
  });
}

}  // namespace nnferry::runtime
