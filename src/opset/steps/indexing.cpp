// Operators that select or overwrite elements by position.

#include <algorithm>
#include <limits>

#include "analysis/signs.h"
#include "ops/core/symbolic_elements.h"
#include "opset/rules.h"
#include "opset/shared/indices.h"
#include "opset/steps/common.h"

namespace nnferry::opset {
namespace {

void bounds_as_inputs(Rewrite& r) {
  for (const char* name : {"starts", "ends", "axes"}) r.attribute_to_input(name);
}

// A constant that selects the same slice as the symbolic `bound` for all dynamic sizes, if there is one.
std::optional<int64_t> fixed_bound(const Dim& bound, const Dim& size) {
  if (bound.is_constant()) return bound.constant();
  if (less_equal(size, bound) == Truth::kYes) return INT64_MAX;
  // A bound of size - k becomes -k. For k > 2 that is safe only if size - k is never negative, because a
  // negative bound would count from the end again.
  const std::optional<int64_t> from_end = (bound - size).constant();
  return from_end && (*from_end >= -2 || is_shown_non_negative(bound)) ? from_end : std::nullopt;
}

Ints fixed_bounds(Rewrite& r, std::string_view name) {
  const std::optional<Shape> bounds = r.input(name).fact().symbolic;
  if (!bounds || !r.input(0).fact().shape) return r.integers(name);
  const Ints axes = r.has("axes") ? r.integers("axes") : iota(std::ssize(*bounds));
  require(axes.size() == bounds->size(), "'{}' and 'axes' differ in length", name);
  Ints numbers;
  for (size_t i = 0; i < axes.size(); ++i) {
    const std::optional<int64_t> number = fixed_bound((*bounds)[i], r.input(0).dim(axes[i]));
    if (!number) return r.integers(name);  // throws, with a message that names the dynamic sizes
    numbers.push_back(*number);
  }
  return numbers;
}

void bounds_as_attributes(Rewrite& r) {
  if (std::ranges::any_of(r.integers("steps"), [](int64_t step) { return step != 1; }))
    unsupported("Slice has no steps at opset {}", r.target().opset);
  const Ints starts = fixed_bounds(r, "starts");
  if (starts.empty()) {
    r.replace_with({r.input(0)});
    return;
  }
  r.set({"starts", starts});
  r.set({"ends", fixed_bounds(r, "ends")});
  r.input_to_attribute("axes");
  r.set_inputs({r.input(0)});
}

void slice_axes_from_front(Rewrite& r) {
  const std::optional<Term> axes = r.optional_input("axes");
  if (!axes || is_never_negative(*axes)) return;
  r.set_input("axes", from_front(*axes, index_constant(r, r.input(0).rank())).cast(axes->dtype()));
}

// Before version 11, the axis could be negative but the indices could not.
void indices_from_front(Rewrite& r) {
  const Term indices = r.input("indices");
  if (is_never_negative(indices)) return;
  r.set_input("indices", from_front(indices, length_of(r.input(0), r.integer("axis"))));
}

void indices_as_int64(Rewrite& r) { r.set_input("indices", r.input("indices").cast(DType::kInt64)); }

void without_batch_axes(Rewrite& r) { r.drop_default("batch_dims"); }

void as_scatter(Rewrite& r) {
  if (!r.target().has("Scatter")) unsupported("opset {} has no ScatterElements", r.target().opset);
  const Term x = r.input("data");
  const Term indices = from_front(r.input("indices"), length_of(x, r.integer("axis")));
  r.replace_with({r.op_at(r.target().opset, "Scatter", {x, indices, r.input("updates")},
                          {{"axis", normalize_axis(r.integer("axis"), x.rank())}})});
}

void without_reduction(Rewrite& r) { r.drop_default("reduction"); }

void forbid_reduction(Rewrite& r, std::string_view name) {
  if (r.text("reduction") == name)
    unsupported("{} has no reduction '{}' at opset {}", r.node().op_type, name, r.target().opset);
}

void forbid_extremes(Rewrite& r) {
  forbid_reduction(r, "max");
  forbid_reduction(r, "min");
}

void forbid_mean(Rewrite& r) { forbid_reduction(r, "mean"); }

void forbid_mean_and_int32(Rewrite& r) {
  forbid_mean(r);
  indices_as_int64(r);
}

// Before version 11, the only negative axis that OneHot and TopK accept is the default, -1.
void axis_from_front_unless_last(Rewrite& r, int64_t added_axes) {
  if (r.integer("axis") < -1) r.make_axes_non_negative("axis", added_axes);
}

// Replaces negative indices by `depth`, which gives an all-off row in every version of OneHot.
Term negative_switched_off(Rewrite& r, Term indices) {
  if (is_never_negative(indices)) return indices;
  return choose(one_if_negative(indices), only_element(r.input("depth")), indices);
}

void keep_negative_off(Rewrite& r) {
  const Term indices = r.input("indices");
  if (!is_never_negative(indices))
    r.set_input("indices", negative_switched_off(r, indices.cast(DType::kInt64)));
}

void count_classes_from_front(Rewrite& r) {
  axis_from_front_unless_last(r, 1);
  const Term indices = r.input("indices");
  if (is_never_negative(indices)) return;
  const Term plain =
      negative_switched_off(r, from_front(indices.cast(DType::kInt64), only_element(r.input("depth"))));
  // Runtimes disagree on negative indices here. None is left, so Abs changes no value, but it lets
  // `is_never_negative` prove that.
  r.set_input("indices", is_never_negative(plain) ? plain : plain.apply("Abs"));
}

void count_as_input(Rewrite& r) {
  r.drop("k");
  r.set_input("K", r.ints({r.integer("k")}));
}

void count_as_attribute(Rewrite& r) {
  r.drop("K");
  r.set({"k", r.integer("K")});
}

// Before version 11, TopK finds only the largest values, so the input is negated to find the smallest. It
// always sorts, which `sorted = 0` allows.
void only_largest(Rewrite& r) {
  axis_from_front_unless_last(r, 0);
  r.drop("sorted");
  r.drop("largest");
  if (r.flag("largest")) return;
  const Term x = r.input(0);
  const DType type = x.dtype();
  if (is_integer(type) && bit_width(type) > 32)
    unsupported("TopK takes only floats at opset {}, and none holds every {}", r.target().opset,
                name_of(type));
  // NaN ranks above every number. It becomes minus infinity so that it still comes last among the smallest.
  r.set_input("X", is_float(type)
                       ? where(x.apply("IsNaN"), x.like(-std::numeric_limits<double>::infinity()), -x)
                       : -x.cast(DType::kDouble));
  Value* indices = r.stepped().back();
  require(indices != nullptr && r.node().outputs().size() == 2, "TopK must have both of its outputs");
  r.replace_with(
      {r.wants(0) ? r.op("GatherElements", {x, indices}, {{"axis", r.integer("axis")}}) : nullptr, indices});
}

constexpr Step kIndexingSteps[] = {
    {"Compress", 11, nullptr, axis_from_front},
    {"Gather", 11, nullptr, indices_from_front},
    retyped("Gather", 13),
    retyped("GatherElements", 13),
    {"GatherND", 12, nullptr, without_batch_axes},
    retyped("GatherND", 13),
    {"GatherND", 29, nullptr, indices_as_int64},
    {"OneHot", 11, keep_negative_off, count_classes_from_front},
    {"Scatter", 11, nullptr, indices_from_front},
    {"ScatterElements", 11, nullptr, as_scatter},
    {"ScatterElements", 16, nullptr, without_reduction},
    {"ScatterElements", 18, nullptr, forbid_extremes},
    {"ScatterElements", 29, nullptr, forbid_mean},
    {"ScatterND", 16, nullptr, without_reduction},
    {"ScatterND", 18, nullptr, forbid_extremes},
    {"ScatterND", 29, nullptr, forbid_mean_and_int32},
    {"Slice", 10, bounds_as_inputs, bounds_as_attributes},
    {"Slice", 11, nullptr, slice_axes_from_front},
    retyped("Slice", 13),
    {"TopK", 10, count_as_input, count_as_attribute},
    {"TopK", 11, nullptr, only_largest},
};

}  // namespace

Steps indexing_steps() { return kIndexingSteps; }

}  // namespace nnferry::opset
