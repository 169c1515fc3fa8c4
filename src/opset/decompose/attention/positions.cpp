// com.microsoft's encodings of positions that the standard has no operator for.

#include <algorithm>
#include <cmath>

#include "opset/rules.h"
#include "opset/shared/elementwise.h"
#include "opset/shared/indices.h"

namespace nnferry::opset {
namespace {

// [3,1,1,pairs], with a 1 where a pair takes its angle from the time, the height or the width.
Tensor positions_of_pairs(const Ints& sections, bool take_turns) {
  const int64_t pairs = sections[0] + sections[1] + sections[2];
  if (pairs > kMaxListedPositions) unsupported("'mrope_section' has {} pairs, too many to list", pairs);
  Ints chosen(pairs);
  for (int64_t section = 1, first = sections[0]; section < 3; first += sections[section++]) {
    for (int64_t i = 0; i < sections[section]; ++i) {
      const int64_t pair = take_turns ? 3 * i + section : first + i;
      if (pair < pairs) chosen[pair] = section;
    }
  }
  std::vector<float> flags(3 * pairs);
  for (int64_t pair = 0; pair < pairs; ++pair) flags[chosen[pair] * pairs + pair] = 1;
  return Tensor::of({3, 1, 1, pairs}, std::move(flags));
}

Term multimodal_rotary_embedding(Rewrite& r, Term x) {
  const Term flags =
      r.term(r.constant(positions_of_pairs(r.integers("mrope_section"), r.flag("mrope_layout"))));
  const auto for_each_token = [&](const char* cache) {
    const Term all_three = widened(take(r.input(cache), 0, r.input("position_ids")));
    return times((all_three * flags).reduce("ReduceSum", {0}, false), r.real("scale", 1));
  };
  Attributes attributes = {{"interleaved", r.flag("interleaved")},
                           {"rotary_embedding_dim", r.integer("rotary_embedding_dim", 0)}};
  if (x.rank() == 3) {
    const int64_t heads = r.integer("num_heads", 0);
    attributes.emplace_back(
        "num_heads", heads != 0 ? heads : x.fixed_size(2) / std::max<int64_t>(2 * flags.fixed_size(3), 1));
  }
  const Term cosines = for_each_token("cos_cache");
  return x.apply("RotaryEmbedding", {cosines, for_each_token("sin_cache")}, attributes);
}

// T5's bucket for a key that is 0, 1, ..., `farthest` positions away, among the `count` of one side.
Ints buckets_by_distance(int64_t count, int64_t farthest) {
  const int64_t exact = count / 2;
  const float whole_range = std::log(static_cast<float>(farthest) / static_cast<float>(exact));
  Ints buckets = iota(farthest + 1);
  for (int64_t& bucket : std::span(buckets).subspan(exact)) {
    const float share = std::log(static_cast<float>(bucket) / static_cast<float>(exact)) / whole_range;
    bucket = std::min(count - 1, exact + static_cast<int64_t>(share * static_cast<float>(count - exact)));
  }
  return buckets;
}

Values relative_position_bias(Rewrite& r) {
  const Term table = r.input("bias_table");
  const int64_t farthest = r.integer("max_distance");
  if (farthest > kMaxListedPositions)
    unsupported("'max_distance' is {}, too far to list each distance", farthest);
  const int64_t count = table.fixed_size(0) / (r.flag("is_bidirectional") ? 2 : 1);
  const Ints behind = buckets_by_distance(count, farthest);
  Ints buckets(behind.rbegin(), behind.rend());
  for (int64_t ahead = 1; ahead <= farthest; ++ahead)
    buckets.push_back(r.flag("is_bidirectional") ? count + behind[ahead] : 0);

  const Term queries = positions(r.input("query_length")).unsqueeze({1});
  const Term ahead = (positions(r.input("key_length")) - queries).cast(DType::kFloat);
  const Term entries = clipped(ahead + farthest, 0, 2 * static_cast<double>(farthest)).cast(DType::kInt64);
  const Term by_head = table.reshape({table.size(1), table.size(0)});
  return {take(take(by_head, 1, r.term(r.ints(buckets))), 1, entries).unsqueeze({0})};
}

constexpr Decomposition kPositionsDecompositions[] = {
    {"MRotaryEmbedding", in_float32_or_wider<multimodal_rotary_embedding>, "com.microsoft"},
    {"RelativePositionBias", relative_position_bias, "com.microsoft"},
};

}  // namespace

Decompositions positions_decompositions() { return kPositionsDecompositions; }

}  // namespace nnferry::opset
