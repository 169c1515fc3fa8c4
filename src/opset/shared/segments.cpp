#include "opset/shared/segments.h"

#include "opset/shared/indices.h"

namespace nnferry::opset {
namespace {

constexpr int kMaxScanRounds = 48;  // no tensor has more than 2^48 rows

// One round of a prefix scan: each row takes in the one that lies `reach` before it, if that has the same
// key.
Term scan_round(const std::string& op_type, Term keys, Term totals, Term places, Term reach) {
  const Term has_earlier = 1 - one_if_less(places, reach);
  const Term earlier = (places - reach) * has_earlier;
  const Term is_same = equals(take(keys, 0, earlier), keys).apply("And", {has_earlier.cast(DType::kBool)});
  const Term combined = binary(op_type, take(totals, 0, earlier), totals);
  return where(is_same.unsqueeze(iota(totals.rank() - 1, 1)), combined, totals);
}

// The reach doubles in each round, until it covers all rows.
Term scanned_segments(Rewrite& r, const std::string& op_type, Term keys, Term totals, Term places) {
  if (const std::optional<int64_t> count = totals.dim(0).constant()) {
    for (int64_t reach = 1; reach < *count; reach *= 2)
      totals = scan_round(op_type, keys, totals, places, index_constant(r, reach));
    return totals;
  }
  Ints powers;
  for (int round = 0; round < kMaxScanRounds; ++round) powers.push_back(int64_t{1} << round);
  const Term reaches = r.term(r.ints(powers));
  const Term rounds = one_if_less(reaches, length_of(keys, 0))
                          .cast(DType::kFloat)
                          .reduce("ReduceSum", {0}, /*keep_axes=*/false);
  const auto body = r.subgraph("scan", [&](Builder& b) {
    const Term round(b, b.input("round", Fact::tensor(DType::kInt64, Shape{})));
    Value* goes_on = b.input("goes_on", Fact::tensor(DType::kBool, Shape{}));
    const Term so_far(b, b.input("totals", totals.fact().without_contents()));
    return Values{goes_on, scan_round(op_type, {b, keys}, so_far, {b, places}, take({b, reaches}, 0, round))};
  });
  return r.term(
      r.op("Loop", {rounds.cast(DType::kInt64), r.scalar(1, DType::kBool), totals}, {{"body", body}}));
}

}  // namespace

Segments reduce_segments(Rewrite& r, const std::string& op_type, Term keys, Term rows) {
  const Term sortable = r.target().has("TopK", DType::kInt64) ? keys : keys.cast(DType::kDouble);
  const Term order = r.term(r.op_with_outputs(2, "TopK", {sortable, keys.size(0)})[1]);
  const Term sorted = take(keys, 0, order), places = positions(keys.size(0));
  // The keys descend, so -1 follows the last one.
  const Term next = take(concat({sorted, r.term(r.ints({-1}))}, 0), 0, places + 1);
  return {sorted, scanned_segments(r, op_type, sorted, take(rows, 0, order), places),
          one_if_less(next, sorted)};
}

}  // namespace nnferry::opset
