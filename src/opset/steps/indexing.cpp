// Operators that select or overwrite elements by position.

#include <algorithm>

#include "ops/tracking.h"
#include "opset/indices.h"
#include "opset/rules.h"

namespace nnferry::opset {
namespace {

void forbid_negative_axis(Rewrite& r) {
  if (r.has("axis")) r.make_axes_non_negative("axis");
}

void bounds_as_inputs(Rewrite& r) {
  for (const char* name : {"starts", "ends", "axes"}) r.attribute_to_input(name);
}

// A number that bounds a slice as `bound` does, whatever the free sizes are.
std::optional<int64_t> fixed_bound(const Dim& bound, const Dim& size) {
  if (bound.is_constant()) return bound.constant();
  if (less_equal(size, bound) == Truth::kYes) return INT64_MAX;
  // Further from the end, the bound could turn negative on a short axis and count from the end again.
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
    if (!number) return r.integers(name);  // refuses, and names the free sizes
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
  r.set_input("axes", from_front(*axes, r.term(r.Builder::integer(r.input(0).rank()))).cast(axes->dtype()));
}

// Gather's axis could always be negative; its indices could not.
void indices_from_front(Rewrite& r) {
  const Term indices = r.input("indices");
  if (is_never_negative(indices)) return;
  const Term x = r.input(0);
  const int64_t axis = r.integer("axis");
  const Term size = x.fact().shape ? length_of(x, axis)
                                   : x.sizes().slice(0, axis, axis == -1 ? INT64_MAX : axis + 1).squeeze({0});
  r.set_input("indices", from_front(indices, size));
}

constexpr Step kSteps[] = {
    {"Compress", 11, nullptr, forbid_negative_axis},
    {"Gather", 11, nullptr, indices_from_front},
    retyped("Gather", 13),
    {"Slice", 10, bounds_as_inputs, bounds_as_attributes},
    {"Slice", 11, nullptr, slice_axes_from_front},
    retyped("Slice", 13),
};

}  // namespace

Steps indexing_steps() { return kSteps; }

}  // namespace nnferry::opset
