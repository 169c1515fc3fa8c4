#include "runtime/steps/gemm/matrices.h"

#include <algorithm>
#include <functional>
#include <numeric>

#include "base/error.h"
#include "runtime/call.h"

namespace nnferry::runtime {
namespace {

using kernels::Range;

int64_t count_of(const BatchSizes& batch) {
  return std::accumulate(batch.begin(), batch.end(), int64_t{1}, std::multiplies());
}

// Calls work(index, part, parts) for each matrix, which is cut only if there are too few to share.
template <class Work>
void share_matrices(const Call& call, const BatchSizes& batch, double flops, int64_t most_parts,
                    const Work& work) {
  const int64_t count = count_of(batch);
  const int64_t tasks = call.tasks_worth(flops / kFlopsPerTask);
  const int64_t parts = std::min(kernels::divide_up(tasks, count), most_parts);
  call.split(count * parts, static_cast<double>(tasks) * kFloatsPerTask, [&](Range pieces) {
    for (int64_t piece = pieces.begin; piece < pieces.end; ++piece) work(piece / parts, piece % parts, parts);
  });
}

}  // namespace

int64_t Matrices::offset(int64_t index, const BatchSizes& batch) const {
  int64_t sum = 0;
  for (size_t axis = batch.size(); axis-- > 0; index /= batch[axis]) {
    sum += index % batch[axis] * batch_strides[axis];
  }
  return sum;
}

Description MultiplyMatrices::describe() const {
  const auto results = static_cast<double>(count_of(batch) * product.rows * product.columns);
  return {"strided gemm", 2 * results * static_cast<double>(product.depth)};
}

void MultiplyMatrices::run(const Call& call) const {
  constexpr int64_t kColumnsTogether = 64;
  const Range all_rows{0, product.rows};
  const Range groups{0, kernels::divide_up(product.columns, kColumnsTogether)};
  const bool tall = product.rows >= product.columns;
  const auto work = [&](int64_t index, int64_t part, int64_t parts) {
    const Range rows = tall ? all_rows.part(part, parts) : all_rows;
    const Range some = tall ? groups : groups.part(part, parts);
    const Range columns{some.begin * kColumnsTogether,
                        std::min(some.end * kColumnsTogether, product.columns)};
    float* output = call.write(0) + index * product.rows * product.columns;
    kernels::multiply(product, a.view(call.read(0), index, batch), b.view(call.read(1), index, batch), output,
                      rows, columns);
    const kernels::MatrixView terms{call.read(2), addend};
    for (int64_t row = rows.begin; terms.data && row < rows.end; ++row) {
      if (addend.column == 1 && addend_factor == 1) {
        float* part_of_row = output + row * product.columns + columns.begin;
        kernels::elementwise(part_of_row, 1, columns.size(), {.addend = terms.from(row, columns.begin).data},
                             part_of_row);
        continue;
      }
      for (int64_t column = columns.begin; column < columns.end; ++column) {
        output[row * product.columns + column] += addend_factor * *terms.from(row, column).data;
      }
    }
  };
  share_matrices(call, batch, describe().flops, tall ? all_rows.size() : groups.size(), work);
}

Description Attend::describe() const {
  const double scores =
      static_cast<double>(count_of(batch) * attention.queries) * static_cast<double>(attention.keys);
  return {"attention", 2 * scores * static_cast<double>(attention.key_size + attention.value_size)};
}

void Attend::run(const Call& call) const {
  const auto* valid = call.read<int64_t>(kValidKeys);
  for (int64_t item = 0; valid && item < batch.front(); ++item) {
    require(valid[item] >= 0 && valid[item] <= attention.keys,
            "'nonpad_kv_seqlen' holds {}, which is outside [0, {}]", valid[item], attention.keys);
  }
  const auto work = [&](int64_t index, int64_t part, int64_t parts) {
    const int64_t valid_keys = valid ? valid[index / (count_of(batch) / batch.front())] : attention.keys;
    const kernels::AttentionHead head{
        queries.view(call.read(kQueries), index, batch), keys.view(call.read(kKeys), index, batch),
        values.view(call.read(kValues), index, batch),   mask.view(call.read(kMask), index, batch),
        call.write(0) + output.offset(index, batch),     valid_keys,
        valid ? valid_keys - attention.queries : past};
    kernels::attend(attention, head, Range{0, attention.queries}.part(part, parts), call.task_scratch());
  };
  share_matrices(call, batch, describe().flops, attention.queries, work);
}

void AppendRows::run(const Call& call) const {
  const int64_t cached = cached_rows * columns;
  const int64_t size = cached + fresh_rows * columns;
  call.split(count_of(batch), static_cast<double>(count_of(batch) * size), [&](Range part) {
    for (int64_t index = part.begin; index < part.end; ++index) {
      float* output = call.write(0) + index * size;
      if (cached > 0) std::copy_n(call.read(1) + index * cached, cached, output);
      kernels::copy_padded(fresh.view(call.read(0), index, batch), fresh_rows, columns, columns,
                           output + cached);
    }
  });
}

void MaskFromFlags::run(const Call& call) const {
  const auto convert = [&](const auto* flags) {
    std::transform(flags, flags + count, call.write(0), [&](auto flag) { return flag > 0 ? 0 : penalty; });
  };
  is_bool ? convert(call.read<uint8_t>(0)) : convert(call.read<int32_t>(0));
}

}  // namespace nnferry::runtime
