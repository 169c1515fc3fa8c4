#include "runtime/steps/movement/indexing.h"

#include <cstring>

namespace nnferry::runtime {
namespace {

// Calls move(offset of the chosen slice, offset of the tuple's own slice), in bytes.
template <class Move>
void for_each_tuple(const Indexing& indexing, const Call& call, const Move& move) {
  const int64_t tuples = indexing.starts.size();
  const auto walk = [&](const auto* indices) {
    for (int64_t tuple = 0; tuple < tuples; ++tuple) {
      int64_t position = indexing.starts.position(tuple);
      for (const auto [size, stride] : indexing.axes) {
        const int64_t index = *indices++;
        call.require_index(index, size);
        position += (index < 0 ? index + size : index) * stride;
      }
      move(position * indexing.slice_bytes, tuple * indexing.slice_bytes);
    }
  };
  indexing.wide_indices ? walk(call.read<int64_t>(1)) : walk(call.read<int32_t>(1));
}

}  // namespace

void GatherIndexed::run(const Call& call) const {
  const char* data = call.read<char>(0);
  char* output = call.write<char>(0);
  for_each_tuple(indexing, call, [&](int64_t chosen, int64_t own) {
    std::memcpy(output + own, data + chosen, indexing.slice_bytes);
  });
}

void ScatterIndexed::run(const Call& call) const {
  const char* updates = call.read<char>(2);
  char* output = call.write<char>(0);
  std::memcpy(output, call.read<char>(0), bytes);
  for_each_tuple(indexing, call, [&](int64_t chosen, int64_t own) {
    if (!adds_floats)
      return static_cast<void>(std::memcpy(output + chosen, updates + own, indexing.slice_bytes));
    const auto* terms = reinterpret_cast<const float*>(updates + own);
    auto* sums = reinterpret_cast<float*>(output + chosen);
    for (size_t i = 0; i < indexing.slice_bytes / sizeof(float); ++i) sums[i] += terms[i];
  });
}

}  // namespace nnferry::runtime
