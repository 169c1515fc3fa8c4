#include "runtime/steps/rowwise/rotation.h"

#include "runtime/call.h"

namespace nnferry::runtime {

using kernels::Range;

void RotatePairs::run(const Call& call) const {
  const auto* positions = call.read<int64_t>(3);
  const int64_t count = batch[0] * length;
  const auto row_of = [&](int64_t index) {
    const int64_t token = index % length;
    const int64_t place = index / length * tokens.row + token * tokens.column;
    return positions ? positions[place] + (consecutive ? token : 0) : place;
  };
  for (int64_t index = 0; positions && index < count; ++index) {
    const int64_t row = row_of(index);
    call.require(row >= 0 && row < table_rows, "position {} is outside the {} rows of the caches", row,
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

}  // namespace nnferry::runtime
