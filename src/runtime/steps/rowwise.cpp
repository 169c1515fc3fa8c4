#include "runtime/steps/rowwise.h"

#include <cstring>

#include "base/error.h"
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

void GatherRows::run(const Call& call) const {
  const auto gather = [&](const auto* wanted) {
    for (int64_t i = 0; i < indices; ++i) {
      const int64_t index = wanted[i];
      if (index >= (takes_ids ? 0 : -rows) && index < rows) continue;
      if (takes_ids) fail("id {} is outside the {} rows of its embedding", index, rows);
      fail("index {} is outside [{}, {}]", index, -rows, rows - 1);
    }
    const char* data = call.read<char>(0);
    char* output = call.write<char>(0);
    const int64_t count = tables * indices;
    call.split(count, static_cast<double>(count * row_bytes) / sizeof(float), [&](Range part) {
      for (int64_t i = part.begin; i < part.end; ++i) {
        const int64_t index = wanted[i % indices];
        const int64_t row = i / indices * rows + (index < 0 ? index + rows : index);
        std::memcpy(output + i * row_bytes, data + row * row_bytes, row_bytes);
      }
    });
  };
  wide_indices ? gather(call.read<int64_t>(1)) : gather(call.read<int32_t>(1));
}

}  // namespace nnferry::runtime
