// Operators that make, reshape, join and split tensors.

#include <algorithm>

#include "opset/allowzero.h"
#include "opset/rules.h"
#include "opset/shared/indices.h"
#include "opset/steps/common.h"

namespace nnferry::opset {
namespace {

void state_default_axis(Rewrite& r) { r.set({"axis", r.integer("axis", 1)}); }

void value_as_tensor(Rewrite& r) {
  for (const Attribute& given : r.node().attributes()) {
    if (!given.name.starts_with("value_")) continue;
    r.set({"value", r.tensor(given.name).value()});
    r.drop(given.name);
  }
}

void value_as_dense(Rewrite& r) {
  if (!r.has("sparse_value")) return;
  r.set({"value", r.tensor("sparse_value").value()});
  r.drop("sparse_value");
}

void shape_as_input(Rewrite& r) {
  r.drop("consumed_inputs");
  r.drop("shape");
  r.set_input("shape", r.ints(r.integers("shape")));
}

void slice_whole_shape(Rewrite& r) {
  r.drop("start");
  r.drop("end");
  if (r.integer("start") == 0 && !r.has("end")) return;
  r.replace_with({r.term(r.stepped()[0]).slice(0, r.integer("start"), r.integer("end", INT64_MAX))});
}

void axes_as_input(Rewrite& r) { r.attribute_to_input("axes"); }

void axes_as_attribute(Rewrite& r) {
  if (r.has("axes") && r.integers("axes").empty()) {
    r.replace_with({r.input(0)});
  } else {
    r.input_to_attribute("axes");
  }
}

void unsqueeze_from_front(Rewrite& r) {
  Ints axes = r.integers("axes");
  const int64_t added = std::ssize(axes);
  for (int64_t& axis : axes) axis += axis < 0 ? r.input(0).rank() + added : 0;
  std::ranges::sort(axes);
  r.set({"axes", axes});
}

void split_as_input(Rewrite& r) {
  if (r.integers("split").empty()) return r.drop("split");
  r.attribute_to_input("split");
}

void split_as_attribute(Rewrite& r) {
  if (r.integers("split").empty()) return r.drop("split");
  r.input_to_attribute("split");
}

void count_parts(Rewrite& r) {
  if (!r.has("split")) r.set({"num_outputs", r.node().outputs().size()});
}

void size_parts(Rewrite& r) {
  if (!r.has("num_outputs")) return;
  r.drop("num_outputs");
  const int64_t count = std::ssize(r.node().outputs());
  const Term x = r.input(0);
  if (floor_mod(x.dim(r.integer("axis")), count) == 0) return;
  if (const std::optional<int64_t> size = x.dim(r.integer("axis")).constant()) {
    // In a branch meant for other input shapes the axis may be too short, but no part may get a negative
    // size.
    const int64_t part = (*size + count - 1) / count;
    Ints parts;
    for (int64_t i = 0; i < count; ++i) parts.push_back(std::clamp<int64_t>(*size - i * part, 0, part));
    return r.set_input("split", r.ints(parts));
  }
  const Term whole = x.size(r.integer("axis"));
  const Term part = (whole + (count - 1)) / count;
  std::vector<Size> parts(count, part);
  parts.back() = whole - part * (count - 1);
  r.set_input("split", size_list(r, parts));
}

void repeats_for_each_axis(Rewrite& r) {
  const Term x = r.input(0);
  std::vector<Size> repeats(x.rank(), 1);
  repeats[normalize_axis(r.integer("axis"), x.rank())] = r.input("tiles").cast(DType::kInt64).reshape({1});
  r.set_inputs({x, size_list(r, repeats)});
}

// A 16-bit float type is computed in float after this step, which matches only the default `stash_type`.
void without_stash_type(Rewrite& r) {
  const DType type = r.input(0).dtype();
  if (is_float(type) && bit_width(type) < 32) return r.drop_default("stash_type");
  r.drop("stash_type");
}

constexpr Step kShapeSteps[] = {
    {"Concat", 4, state_default_axis},
    {"Concat", 11, nullptr, axis_from_front},
    retyped("Constant", 9),
    {"Constant", 11, nullptr, value_as_dense},
    {"Constant", 12, nullptr, value_as_tensor},
    retyped("EyeLike", 22),
    {"Flatten", 11, nullptr, axis_from_front},
    {"Range", 27, nullptr, without_stash_type},
    {"Reshape", 5, shape_as_input},
    {"Reshape", 14, nullptr, without_allowzero},
    {"Shape", 15, nullptr, slice_whole_shape},
    {"Split", 2, split_as_attribute},
    {"Split", 11, nullptr, axis_from_front},
    {"Split", 13, split_as_input, split_as_attribute},
    {"Split", 18, count_parts, size_parts},
    {"Squeeze", 11, nullptr, axes_from_front},
    {"Squeeze", 13, axes_as_input, axes_as_attribute},
    retyped("Squeeze", 23),
    {"Tile", 6, repeats_for_each_axis},
    retyped("Transpose", 21),
    retyped("Transpose", 25),
    {"Unsqueeze", 11, nullptr, unsqueeze_from_front},
    {"Unsqueeze", 13, axes_as_input, axes_as_attribute},
    retyped("Unsqueeze", 23),
};

}  // namespace

Steps shape_steps() { return kShapeSteps; }

}  // namespace nnferry::opset
