#include "runtime/steps/rowwise/rowwise.h"

#include "runtime/call.h"

namespace nnferry::runtime {

using kernels::Range;

Description Softmax::describe() const { return {"softmax", 5 * static_cast<double>(rows * columns)}; }

void Softmax::run(const Call& call) const {
  const auto kernel = logarithm ? kernels::log_softmax : kernels::softmax;
  call.split(rows, static_cast<double>(rows * columns), [&](Range part) {
    kernel(call.read(0) + part.begin * columns, part.size(), columns, call.write(0) + part.begin * columns);
  });
}

Description NormalizeRows::describe() const {
  return {"normalize rows", 7 * static_cast<double>(rows * normalization.columns)};
}

void NormalizeRows::run(const Call& call) const {
  call.split(rows, static_cast<double>(rows * normalization.columns), [&](Range part) {
    const int64_t offset = part.begin * normalization.columns;
    kernels::normalize_rows(normalization, call.read(0) + offset, part.size(), call.read(1), call.read(2),
                            call.write(0) + offset);
  });
}

}  // namespace nnferry::runtime
