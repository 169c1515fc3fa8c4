#include "runtime/steps/movement/rows.h"

#include <cstring>

#include "runtime/call.h"

namespace nnferry::runtime {

using kernels::Range;

void GatherRows::run(const Call& call) const {
  const auto gather = [&](const auto* wanted) {
    for (int64_t i = 0; i < indices; ++i) {
      const int64_t index = wanted[i];
      if (index >= (rejects_negative ? 0 : -rows) && index < rows) continue;
      call.require(!rejects_negative, "id {} is outside the {} rows of its embedding", index, rows);
      call.require_index(index, rows);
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

void UpdateCache::run(const Call& call) const {
  const auto* starts = call.read<int64_t>(2);
  char* output = call.write<char>(0);
  std::memcpy(output, call.read<char>(0), items * tables * capacity * row_bytes);
  for (int64_t table = 0; table < items * tables; ++table) {
    const int64_t start = starts ? starts[table / tables] : 0;
    call.require(start >= 0 && start <= capacity - new_rows, "write index {} is outside [0, {}]", start,
                 capacity - new_rows);
    std::memcpy(output + (table * capacity + start) * row_bytes,
                call.read<char>(1) + table * new_rows * row_bytes, new_rows * row_bytes);
  }
}

}  // namespace nnferry::runtime
