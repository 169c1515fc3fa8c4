#include <algorithm>

#include "ops/math/einsum_equation.h"
#include "opset/shared/elementwise.h"

namespace nnferry::opset {
namespace {

bool contains(const Ints& labels, int64_t label) { return std::ranges::count(labels, label) > 0; }

Ints among(Ints labels, const Ints& others) {
  std::erase_if(labels, [&](int64_t label) { return !contains(others, label); });
  return labels;
}

Ints except(Ints labels, const Ints& others) {
  std::erase_if(labels, [&](int64_t label) { return contains(others, label); });
  return labels;
}

Ints followed_by(Ints labels, const Ints& others) {
  labels.insert(labels.end(), others.begin(), others.end());
  return labels;
}

Ints last_of(const Ints& labels) { return labels.empty() ? Ints{} : Ints{labels.back()}; }

// A value with a label for each axis.
struct Labelled {
  Term value;
  Ints labels;

  Ints axes(const Ints& chosen) const {
    Ints result;
    for (const int64_t label : chosen) result.push_back(std::ranges::find(labels, label) - labels.begin());
    return result;
  }

  // Transposes to `order`, inserting an axis of size 1 for each missing label. Leading ones are left to
  // broadcasting, as far as `least_rank` allows.
  Term arranged(const Ints& order, int64_t least_rank = 0) const {
    auto first = order.begin();
    while (order.end() - first > least_rank && !contains(labels, *first)) ++first;
    const Labelled result = {value, Ints(first, order.end())};
    return value.transpose(axes(among(order, labels))).unsqueeze(result.axes(except(result.labels, labels)));
  }

  Labelled summed_except(const Ints& needed) const {
    return {value.reduce("ReduceSum", axes(except(labels, needed)), /*keep_axes=*/false),
            among(labels, needed)};
  }

  // The number of elements under these labels, or 0 where it is not fixed.
  int64_t count(const Ints& chosen) const {
    Dim result = 1;
    for (const int64_t axis : axes(chosen)) result = result * value.dim(axis);
    return result.constant().value_or(0);
  }

  // Merges the axes of these labels into one last axis, which takes the last of the labels.
  Labelled merged(const Ints& chosen) const {
    const Ints others = except(labels, chosen);
    std::vector<Size> sizes(others.size(), 0);
    sizes.emplace_back(count(chosen));
    return {arranged(followed_by(others, chosen)).reshape(sizes), followed_by(others, last_of(chosen))};
  }
};

// A repeated label takes the diagonal.
Labelled without_repeats(const Labelled& x) {
  for (int64_t axis = 0; axis < std::ssize(x.labels); ++axis) {
    const int64_t twin = x.axes({x.labels[axis]})[0];
    if (twin == axis) continue;
    const int64_t size = x.value.fixed_size(axis);
    if (x.value.fixed_size(twin) != size) fail("the axes of one label differ in size");
    Ints diagonal = iota(size);
    for (int64_t& index : diagonal) index *= size + 1;
    Labelled flat = Labelled{x.value, iota(x.value.rank())}.merged({twin, axis});
    for (int64_t& position : flat.labels) position = x.labels[position];
    return without_repeats({flat.value.gather(-1, x.value.builder().ints(diagonal)), flat.labels});
  }
  return x;
}

// A dynamic inner size may be 1 at run time. Einsum broadcasts it but MatMul does not, so it is expanded
// first.
Term matrix_product(Term left, Term right) {
  if (left.dim(-1) != right.dim(-2)) {
    if (!left.dim(-1).is_constant()) left = left.apply("Expand", {right.size(-2)});
    if (!right.dim(-2).is_constant())
      right = right.apply("Expand", {size_list(left.builder(), {left.size(-1), 1})});
  }
  return left.apply("MatMul", {right});
}

// Contracts two operands with MatMul, which handles one summed label, one row label and one column label. All
// other labels become batch axes.
Labelled contract(Labelled a, Labelled b, const Ints& needed) {
  a = a.summed_except(followed_by(needed, b.labels));
  b = b.summed_except(followed_by(needed, a.labels));
  Ints inner = except(a.labels, needed);
  const auto is_broadcast = [&](int64_t label) { return (a.count({label}) == 1) != (b.count({label}) == 1); };
  const bool multiplies = inner.empty() || std::ranges::any_of(inner, is_broadcast);
  if (!multiplies && inner.size() > 1 && a.count(inner) > 0 && a.count(inner) == b.count(inner)) {
    a = a.merged(inner);
    b = b.merged(inner);
  }
  const Ints all = followed_by(a.labels, except(b.labels, a.labels));
  if (multiplies) return Labelled{a.arranged(all) * b.arranged(all), all}.summed_except(needed);

  constexpr int64_t kNoRow = 1000, kNoColumn = 1001;
  inner = last_of(inner);
  const Ints row = last_of(followed_by({kNoRow}, except(a.labels, b.labels)));
  const Ints column = last_of(followed_by({kNoColumn}, except(b.labels, a.labels)));
  const Ints batch = except(all, {row[0], inner[0], column[0]});
  const Term left = a.arranged(followed_by(batch, {row[0], inner[0]}), 2);
  const Term right = b.arranged(followed_by(batch, {inner[0], column[0]}), 2);
  const Labelled y = {matrix_product(left, right), followed_by(batch, {row[0], column[0]})};
  const Labelled squeezed = {y.value.squeeze(y.axes(except(y.labels, all))), among(y.labels, all)};
  return squeezed.summed_except(needed);
}

Values einsum(Rewrite& r) {
  Ints ranks;
  for (Value* input : r.node().inputs()) ranks.push_back(r.term(input).rank());
  const EinsumEquation equation = parse_einsum(r.text("equation"), ranks);
  const auto factor = [&](size_t i) { return without_repeats({as_signed(r.input(i)), equation.inputs[i]}); };

  Labelled result = factor(0);
  for (size_t i = 1; i < ranks.size(); ++i) {
    Ints needed = equation.output;
    for (size_t later = i + 1; later < ranks.size(); ++later)
      needed = followed_by(needed, equation.inputs[later]);
    result = contract(result, factor(i), needed);
  }
  return {result.summed_except(equation.output).arranged(equation.output).cast(r.input(0).dtype())};
}

constexpr Decomposition kEinsumDecompositions[] = {{"Einsum", einsum}};

}  // namespace

Decompositions einsum_decompositions() { return kEinsumDecompositions; }

}  // namespace nnferry::opset
