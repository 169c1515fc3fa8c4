// Operators that overwrite or update elements by position.

#include <map>

#include "opset/rules.h"
#include "opset/shared/flat_indices.h"
#include "opset/shared/indices.h"
#include "opset/shared/segments.h"

namespace nnferry::opset {
namespace {

// Repeated updates to one position take one round of nodes each, so their number is limited.
constexpr size_t kMaxRounds = 64;

Ints known_rows(Rewrite& r, Term rows) {
  if (!rows.fact().constant) {
    r.integers("indices");  // throws, with a message that says where the indices come from
    unsupported("opset {} can scatter in this way only a few updates, into a fixed shape", r.target().opset);
  }
  return rows.fact().constant->ints();
}

// A scatter without reduction, written as a Gather that takes each row from either the table or the updates.
Term overwritten(Rewrite& r, Term table, Term rows, Term updates) {
  const Term both = concat({table, updates}, 0);
  const std::optional<int64_t> count = table.dim(0).constant();
  const bool can_list = rows.fact().constant && count && *count <= kMaxListedPositions;
  if (!can_list && (r.target().has("ScatterElements") || r.target().has("Scatter"))) {
    const Term appended = positions(rows.size(0)) + length_of(table, 0);
    return take(both, 0, positions(table.size(0)).apply("ScatterElements", {rows, appended}));
  }
  const Ints targets = known_rows(r, rows);
  if (!can_list) unsupported("opset {} can scatter only into a fixed, moderate size", r.target().opset);
  Ints origins = iota(*count);
  int64_t next_update = *count;
  for (const int64_t row : targets) {
    require(row >= 0 && row < *count, "an index lies outside the data");
    origins[row] = next_update++;
  }
  return take(both, 0, r.term(r.ints(origins)));
}

// Splits the updates into rounds, so that no row is updated twice in one round.
std::vector<Ints> rounds_of(const Ints& rows) {
  std::vector<Ints> rounds;
  std::map<int64_t, size_t> visits;
  for (int64_t update = 0; update < std::ssize(rows); ++update) {
    const size_t round = visits[rows[update]]++;
    if (round == kMaxRounds) unsupported("more than {} updates go to one place", kMaxRounds);
    if (round == rounds.size()) rounds.emplace_back();
    rounds[round].push_back(update);
  }
  return rounds;
}

// Only the last update of each row holds its total. The others go to spare rows behind the table.
Term combined_by_sorting(Rewrite& r, const std::string& op_type, Term table, Term rows, Term updates) {
  const Segments sorted = reduce_segments(r, op_type, rows, updates);
  const Term results = binary(op_type, take(table, 0, sorted.keys), sorted.totals);
  const Term spare_rows = positions(rows.size(0)) + length_of(table, 0);
  const Term targets = choose(sorted.is_last, sorted.keys, spare_rows);
  return overwritten(r, concat({table, updates}, 0), targets, results).slice(0, 0, table.size(0));
}

Term combined(Rewrite& r, const std::string& op_type, Term table, Term rows, Term updates) {
  if (!rows.fact().constant && r.target().opset >= kFirstOpsetThatSorts)
    return combined_by_sorting(r, op_type, table, rows, updates);
  for (const Ints& round : rounds_of(known_rows(r, rows))) {
    const Term members = r.term(r.ints(round));
    const Term targets = take(rows, 0, members);
    table =
        overwritten(r, table, targets, binary(op_type, take(table, 0, targets), take(updates, 0, members)));
  }
  return table;
}

Term summed(Rewrite& r, Term table, Term rows, Term updates) {
  const Schema* native = r.target().version_of("ScatterND");
  if (native == nullptr || native->attribute("reduction") == nullptr)
    return combined(r, "Add", table, rows, updates);
  return table.apply("ScatterND", {rows.unsqueeze({1}), updates}, {{"reduction", std::string("add")}});
}

// Rounds down. Quotients and remainders are summed separately, because the full sum could overflow.
Term integer_mean(Rewrite& r, Term table, Term rows, Term updates, Term counts) {
  const Term shares = take(counts, 0, rows);
  const Term table_part = table / counts, update_part = updates / shares;
  const Term rest = summed(r, table - table_part * counts, rows, updates - update_part * shares);
  return summed(r, table_part, rows, update_part) + (rest - wrapped(rest, counts)) / counts;
}

Term averaged(Rewrite& r, Term table, Term rows, Term updates) {
  const DType type = table.dtype();
  if (type == DType::kUint64) unsupported("int64 cannot hold a mean of uint64");
  const DType wide = is_float(type) ? DType::kDouble : DType::kInt64;
  const auto ones = [&](Term x) { return r.term(r.scalar(1, wide)).apply("Expand", {x.size(0)}); };
  const Term counts = summed(r, ones(table), rows, ones(updates)).unsqueeze(iota(table.rank() - 1, 1));
  if (is_float(type)) return (summed(r, table.cast(wide), rows, updates.cast(wide)) / counts).cast(type);
  return integer_mean(r, table.cast(wide), rows, updates.cast(wide), counts).cast(type);
}

Term updated(Rewrite& r, Term table, Term rows, Term updates) {
  const std::string reduction = r.text("reduction");
  if (reduction == "none") return overwritten(r, table, rows, updates);
  if (reduction == "add") return summed(r, table, rows, updates);
  if (reduction == "mean") return averaged(r, table, rows, updates);
  if (reduction == "mul") return combined(r, "Mul", table, rows, updates);
  require(reduction == "max" || reduction == "min", "'reduction' has an unknown value");
  return combined(r, reduction == "max" ? "Max" : "Min", table, rows, updates);
}

Values scattered(Rewrite& r, const FlatIndices& flat) {
  const Term data = r.input("data");
  const Term updates = merge_leading_axes(r.input("updates"), flat.rows.rank());
  const Term table = updated(r, merge_leading_axes(data, flat.axes), flat.rows.reshape({-1}), updates);
  return {reshape_exactly(table, {data.sizes()})};
}

Values scatter_elements(Rewrite& r) {
  return scattered(r, flat_element_indices(r.input("data"), r.input("indices"), r.integer("axis")));
}

Values scatter_slices(Rewrite& r) {
  return scattered(r, flat_slice_indices(r.input("data"), r.input("indices"), 0));
}

Values deprecated_scatter(Rewrite& r) {
  return {r.input(0).apply("ScatterElements", {r.input(1), r.input(2)}, {{"axis", r.integer("axis")}})};
}

Values tensor_scatter(Rewrite& r) {
  const Term cache = r.input(0), update = r.input(1);
  const int64_t axis = normalize_axis(r.integer("axis"), cache.rank());
  Term indices = positions_along(update, axis);
  if (const std::optional<Term> starts = r.optional_input("write_indices"))
    indices = indices + starts->unsqueeze(iota(cache.rank() - 1, 1));
  if (r.text("mode") == "circular") indices = wrapped(indices, length_of(cache, axis));
  return {
      cache.apply("ScatterElements", {indices.apply("Expand", {update.sizes()}), update}, {{"axis", axis}})};
}

constexpr Decomposition kScatterDecompositions[] = {
    {"Scatter", deprecated_scatter},
    {"ScatterElements", scatter_elements},
    {"ScatterND", scatter_slices},
    {"TensorScatter", tensor_scatter},
};

}  // namespace

Decompositions scatter_decompositions() { return kScatterDecompositions; }

}  // namespace nnferry::opset
