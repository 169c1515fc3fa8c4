#include "runtime/steps/attention/cache.h"

#include <algorithm>

#include "runtime/call.h"

namespace nnferry::runtime {

using kernels::Range;

void AppendRows::run(const Call& call) const {
  const int64_t cached = (cached_rows - (grows ? call.spare_rows() : 0)) * columns;
  const int64_t copied = grows ? 0 : cached;
  const int64_t count = count_of(batch);
  call.split(count, static_cast<double>(count * (copied + fresh_rows * columns)), [&](Range part) {
    for (int64_t index = part.begin; index < part.end; ++index) {
      float* output = call.write(0) + index * (cached_rows + fresh_rows) * columns;
      if (copied > 0) std::copy_n(call.read(1) + index * cached, cached, output);
      kernels::copy_padded(fresh.view(call.read(0), index, batch), fresh_rows, columns, columns,
                           output + cached);
    }
  });
}

// A first prompt is as long as the total. It has no past, and may end in padding.
void AppendGroupedHeads::find_lengths(const Call& call) const {
  const int64_t total = *call.read<int32_t>(kTotal);
  const int64_t cached = cached_rows - (grows ? call.spare_rows() : 0);
  call.require(tokens <= total, "'total_sequence_length' is {}, but there are {} new tokens", total, tokens);
  auto* lengths = call.write<int64_t>(kLengths);
  for (int64_t item = 0; item < items; ++item) {
    const int64_t last = call.read<int32_t>(kLastKeys)[item];
    const int64_t kept = tokens == total ? 0 : last + 1 - tokens;
    call.require(last >= 0 && last < total && kept >= 0 && kept <= cached,
                 "'seqlens_k' holds {}, which does not fit {} cached and {} new tokens of {} in all", last,
                 cached, tokens, total);
    lengths[item] = last + 1;
    lengths[items + item] = kept;
  }
  for (int64_t index = 0; call.read(kCosines) && index < items * tokens; ++index) {
    const int64_t position = position_of(call, index / tokens, tokens - 1 - index % tokens);
    call.require(position >= 0 && position < table_rows, "position {} is outside the {} rows of the caches",
                 position, table_rows);
  }
}

int64_t AppendGroupedHeads::position_of(const Call& call, int64_t item, int64_t token) const {
  const auto* positions = call.read<int64_t>(kPositions);
  if (!positions) return call.write<int64_t>(kLengths)[items + item] + token;
  const bool is_first_prompt = tokens == *call.read<int32_t>(kTotal);
  if (!is_first_prompt) return positions[item * positions_stride + token];
  return positions[0] < 0 || positions[0] >= table_rows ? positions[0] : positions[0] + token;
}

void AppendGroupedHeads::append(const Call& call, int64_t item, int64_t group) const {
  const int64_t size = rotation.size;
  const int64_t kept = call.write<int64_t>(kLengths)[items + item];
  const int64_t table = item * groups + group;
  const auto prepare = [&](Read past, Write present) {
    float* rows = call.write(present) + table * present_rows * size;
    if (!grows && kept > 0) std::copy_n(call.read(past) + table * cached_rows * size, kept * size, rows);
    const int64_t end = present_rows - (grows ? call.spare_rows() : 0);
    std::fill(rows + (kept + tokens) * size, rows + end * size, 0.0F);
    return rows + kept * size;
  };
  float* keys = prepare(kPastKeys, kPresentKeys);
  float* values = prepare(kPastValues, kPresentValues);
  const float* cosines = call.read(kCosines);
  for (int64_t token = 0; token < tokens; ++token, keys += size, values += size) {
    const int64_t row = item * tokens + token;
    const int64_t source = row * key_stride + group * size;
    std::copy_n(call.read(kValues) + source, size, values);
    if (!cosines) {
      std::copy_n(call.read(kKeys) + source, size, keys);
      continue;
    }
    const int64_t angles = position_of(call, item, token) * rotation.pairs;
    const float* sines = call.read(kSines);
    kernels::rotate(rotation, call.read(kKeys) + source, cosines + angles, sines + angles, keys);
    for (int64_t head = group * heads / groups; head < (group + 1) * heads / groups; ++head) {
      kernels::rotate(rotation, call.read(kQueries) + row * query_stride + head * size, cosines + angles,
                      sines + angles, call.write(kRotatedQueries) + (row * heads + head) * size);
    }
  }
}

void AppendGroupedHeads::run(const Call& call) const {
  find_lengths(call);
  const int64_t rows = heads * tokens + 2 * groups * (grows ? tokens : present_rows);
  call.split(items * groups, static_cast<double>(items * rows * rotation.size), [&](Range part) {
    for (int64_t index = part.begin; index < part.end; ++index) append(call, index / groups, index % groups);
  });
}

}  // namespace nnferry::runtime
