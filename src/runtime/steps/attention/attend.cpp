#include "runtime/steps/attention/attend.h"

#include <algorithm>

#include "runtime/call.h"
#include "runtime/steps/gemm/share_matrices.h"

namespace nnferry::runtime {
namespace {

double flops_of(const kernels::Attention& attention, const BatchSizes& batch) {
  const double scores =
      static_cast<double>(count_of(batch) * attention.queries) * static_cast<double>(attention.keys);
  return 2 * scores * static_cast<double>(attention.key_size + attention.value_size);
}

}  // namespace

Description Attend::describe() const { return {"attention", flops_of(attention, batch)}; }

void Attend::run(const Call& call) const {
  const int64_t spare = grows ? call.spare_rows() : 0;
  kernels::Attention sizes = attention;
  sizes.keys -= spare;
  const auto* valid = call.read<int64_t>(kValidKeys);
  const auto* firsts = call.read<int64_t>(kFirstQueries);
  for (int64_t item = 0; valid && item < batch.front(); ++item) {
    call.require(valid[item] >= 0 && valid[item] <= sizes.keys,
                 "'nonpad_kv_seqlen' holds {}, which is outside [0, {}]", valid[item], sizes.keys);
  }
  const auto work = [&](int64_t index, int64_t part, int64_t parts) {
    const auto view = [&](const Matrices& matrices, Read slot) {
      return matrices.view(call.read(slot), index, batch);
    };
    kernels::AttentionHead head{.queries = view(queries, kQueries),
                                .keys = view(keys, kKeys),
                                .values = view(values, kValues),
                                .mask = view(mask, kMask),
                                .penalties = view(penalties, kPenalties),
                                .output = call.write(0) + output.offset(index, batch),
                                .valid_keys = std::min(sizes.keys, covered_keys),
                                .first_query = past - spare,
                                .sinks = view(sinks, kSinks)};
    if (index + 1 < count_of(batch)) head.next_keys = keys.view(call.read(kKeys), index + 1, batch).data;
    if (valid) {
      const int64_t item = index / (count_of(batch) / batch.front());
      head.valid_keys = std::min(head.valid_keys, valid[item]);
      head.first_query = firsts ? firsts[item] : valid[item] - (sizes.queries_are_heads ? 1 : sizes.queries);
    }
    kernels::attend(sizes, head, kernels::Range{0, sizes.queries}.part(part, parts), call.task_scratch());
  };
  // A few queries wait for memory, and take several times as long as their arithmetic.
  constexpr double kCostOfFewQueries = 8;
  const bool is_few = sizes.has_few_queries();
  share_matrices(call, batch, flops_of(sizes, batch) * (is_few ? kCostOfFewQueries : 1),
                 is_few ? 1 : sizes.queries, work);
}

void MaskPenalties::run(const Call& call) const {
  float* output = call.write(0);
  const auto convert = [&](const auto* flags) {
    std::transform(flags, flags + rows * keys, output, [&](auto flag) { return flag > 0 ? 0 : penalty; });
  };
  if (form == Form::kBools) return convert(call.read<uint8_t>(0));
  const auto* entries = call.read<int32_t>(0);
  if (form == Form::kFlags) return convert(entries);
  for (int64_t row = 0; row < rows; ++row, output += keys) {
    const int64_t start = form == Form::kEndsAndStarts ? entries[rows + row] : 0;
    for (int64_t key = 0; key < keys; ++key) output[key] = key >= start && key < entries[row] ? 0 : penalty;
  }
}

void CountShownKeys::run(const Call& call) const {
  const auto* flags = call.read<int32_t>(0);
  for (int64_t row = 0; row < rows; ++row, flags += keys)
    call.write<int32_t>(0)[row] = static_cast<int32_t>(std::count(flags, flags + keys, 1));
}

}  // namespace nnferry::runtime
