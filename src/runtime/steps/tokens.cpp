#include "runtime/steps/tokens.h"

#include <cstring>

#include "base/error.h"
#include "runtime/call.h"

namespace nnferry::runtime {

using kernels::Range;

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

void RotatePairs::run(const Call& call) const {
  const auto* positions = call.read<int64_t>(3);
  const int64_t count = batch[0] * length;
  const auto row_of = [&](int64_t index) {
    const int64_t token = index % length;
    const int64_t place = index / length * tokens.row + token * tokens.column;
    return positions ? positions[place] + (counts_on ? token : 0) : place;
  };
  for (int64_t index = 0; positions && index < count; ++index) {
    const int64_t row = row_of(index);
    require(row >= 0 && row < table_rows, "position {} is outside the {} rows of the caches", row,
            table_rows);
  }
  const float* input = call.read(0);
  const float* cosines = call.read(1);
  const float* sines = call.read(2);
  float* output = call.write(0);
  call.split(count, static_cast<double>(count * batch[1] * rotation.size), [&](Range part) {
    for (int64_t index = part.begin; index < part.end; ++index) {
      const int64_t angles = row_of(index) * rotation.pairs;
      int64_t offset = index / length * heads.batch_strides[0] + index % length * heads.strides.row;
      for (int64_t head = 0; head < batch[1]; ++head, offset += heads.batch_strides[1]) {
        kernels::rotate(rotation, input + offset, cosines + angles, sines + angles, output + offset);
      }
    }
  });
}

void UpdateCache::run(const Call& call) const {
  const auto* starts = call.read<int64_t>(2);
  char* output = call.write<char>(0);
  std::memcpy(output, call.read<char>(0), items * tables * capacity * row_bytes);
  for (int64_t table = 0; table < items * tables; ++table) {
    const int64_t start = starts ? starts[table / tables] : 0;
    require(start >= 0 && start <= capacity - new_rows, "write index {} is outside [0, {}]", start,
            capacity - new_rows);
    std::memcpy(output + (table * capacity + start) * row_bytes,
                call.read<char>(1) + table * new_rows * row_bytes, new_rows * row_bytes);
  }
}

}  // namespace nnferry::runtime
