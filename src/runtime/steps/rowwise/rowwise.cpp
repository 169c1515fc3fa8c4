#include "runtime/steps/rowwise/rowwise.h"

#include <algorithm>

#include "runtime/call.h"

namespace nnferry::runtime {

namespace {

// Shares out compute(input, rows, output).
template <class Compute>
void map_rows(const Call& call, int64_t rows, int64_t columns,
              const std::optional<kernels::QuantParams>& quantized, const Compute& compute) {
  call.split(rows, static_cast<double>(rows * columns), [&](kernels::Range part) {
    if (!quantized)
      return compute(call.read(0) + part.begin * columns, part.size(), call.write(0) + part.begin * columns);
    for (int64_t row = part.begin; row < part.end; row += kRowsToQuantize) {
      const int64_t count = std::min(kRowsToQuantize, part.end - row);
      compute(call.read(0) + row * columns, count, call.task_scratch());
      kernels::quantize(call.task_scratch(), count * columns, *quantized,
                        call.write<uint8_t>(0) + row * columns);
    }
  });
}

}  // namespace

Description Softmax::describe() const { return {"softmax", 5 * static_cast<double>(rows * columns)}; }

void Softmax::run(const Call& call) const {
  const auto kernel = logarithm ? kernels::log_softmax : kernels::softmax;
  map_rows(call, rows, columns, quantized,
           [&](const float* input, int64_t count, float* output) { kernel(input, count, columns, output); });
}

Description NormalizeRows::describe() const {
  return {"normalize rows", 7 * static_cast<double>(rows * normalization.columns)};
}

void NormalizeRows::run(const Call& call) const {
  map_rows(call, rows, normalization.columns, quantized,
           [&](const float* input, int64_t count, float* output) {
             kernels::normalize_rows(normalization, input, count, call.read(1), call.read(2), output);
           });
}

}  // namespace nnferry::runtime
