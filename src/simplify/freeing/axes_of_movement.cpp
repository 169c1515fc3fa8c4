// Operators that move, repeat or resample elements.

#include <algorithm>
#include <cstdint>

#include "simplify/freeing/sample_axes.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

// Where an operand with one entry for each of `axes` has that of the batch axis, if it has one.
std::optional<int64_t> entry_for_batch(const Guide& g) {
  const Ints axes = g.op.integers("axes");
  if (axes.empty()) return g.axis;
  const auto entry =
      std::ranges::find_if(axes, [&](int64_t axis) { return stated_axis(g.op, axis) == g.axis; });
  return entry != axes.end() ? std::optional(entry - axes.begin()) : std::nullopt;
}

// That entry of the operand. No other may depend on the number of samples.
std::optional<Dim> size_for_batch(const Guide& g, std::string_view name, std::optional<int64_t> entry) {
  const std::vector<Dim> sizes = g.op.dims(name);
  for (int64_t i = 0; i < std::ssize(sizes); ++i) {
    if (i != entry && mentions(sizes[i], g.batch.name))
      mixes("the size of another axis follows their number");
  }
  return entry && *entry >= 0 && *entry < std::ssize(sizes) ? std::optional(sizes[*entry]) : std::nullopt;
}

bool is_span(const Guide& g, const Dim& size) { return g.batch.are_equal(size, g.op.shape(0)[g.axis]); }

void check_slice(const Guide& g) {
  const std::optional<int64_t> entry = entry_for_batch(g);
  const std::optional<Dim> end = size_for_batch(g, "ends", entry);
  if (!end) return;
  const bool reaches_end = end->constant().value_or(0) >= INT32_MAX || is_span(g, *end);
  if (size_for_batch(g, "starts", entry) != Dim(0) || size_for_batch(g, "steps", entry).value_or(1) != 1 ||
      !reaches_end)
    mixes("it takes only some of them");
}

// Exporters join the constant scales of batch and channels to computed ones.
double scale_at(const Guide& g, int64_t entry) {
  const Node* join = producer_of(named_input(g.node, "scales"), "Concat");
  const std::optional<Tensor> front = join != nullptr ? join->input(0)->fact.constant : std::nullopt;
  if (front && entry < front->size()) return front->as<double>()[entry];
  const std::vector<double> scales = g.op.reals("scales");
  return entry < std::ssize(scales) ? scales[entry] : 1;
}

void check_resize(const Guide& g) {
  const std::optional<int64_t> entry = entry_for_batch(g);
  const std::optional<Dim> size = size_for_batch(g, "sizes", entry);
  if (!entry) return;
  const bool keeps_size =
      size ? is_span(g, *size) && g.op.text("keep_aspect_ratio_policy", "stretch") == "stretch"
           : scale_at(g, *entry) == 1;
  if (!keeps_size) works_along(g.axis);
  const std::string coordinates = g.op.text("coordinate_transformation_mode", "");
  if (coordinates == "tf_half_pixel_for_nn" &&
      (g.op.text("mode") != "nearest" || g.op.text("nearest_mode").ends_with("ceil")))
    works_along(g.axis);
  if (coordinates == "tf_crop_and_resize") {
    const std::vector<double> region = g.op.reals("roi");
    if (region.size() < 2 * static_cast<size_t>(*entry + 1) || region[*entry] != 0 ||
        region[region.size() / 2 + *entry] != 1)
      works_along(g.axis);
  }
}

void check_pad(const Guide& g) {
  const std::optional<int64_t> entry = entry_for_batch(g);
  const std::vector<Dim> pads = g.op.dims(g.op.version() < 2 ? "paddings" : "pads");
  if (!entry) return;
  const int64_t count = std::ssize(pads) / 2;
  if (*entry >= count || pads[*entry] != 0 || pads[count + *entry] != 0) works_along(g.axis);
}

SampleAxes expand_axes(const Guide& g) {
  const int64_t length = std::ssize(g.op.dims("shape"));
  const std::optional<Dim> size = size_for_batch(g, "shape", length + g.from_end());
  if (size && *size != 1 && !is_span(g, *size)) mixes("it repeats them along their own axis");
  return from_first_input(g, g.from_end());
}

SampleAxes squeeze_axes(const Guide& g) {
  const Ints axes = g.op.integers("axes");
  const auto is_before = [&](int64_t axis) { return stated_axis(g.op, axis) < g.axis; };
  const auto is_batch = [&](int64_t axis) { return stated_axis(g.op, axis) == g.axis; };
  if (axes.empty() || std::ranges::any_of(axes, is_batch)) throw NotKnown{};  // it could not be mended
  return from_first_input(g, g.axis - std::ranges::count_if(axes, is_before));
}

SampleAxes unsqueeze_axes(const Guide& g) {
  Ints axes = g.op.integers("axes");
  for (int64_t& axis : axes) axis = axis >= 0 ? axis : normalize_axis(axis, g.op.rank(0) + std::ssize(axes));
  std::ranges::sort(axes);
  int64_t moved = g.axis;
  for (const int64_t axis : axes) moved += axis <= moved ? 1 : 0;
  return from_first_input(g, moved);
}

SampleAxes concat_axes(const Guide& g) {
  const int64_t joined = g.op.integer("axis");
  if (joined == (joined < 0 ? g.from_end() : g.axis)) works_along(g.axis);
  // Each part of a QLinearConcat comes with its scale and zero point, as does the result.
  const bool is_quantized = !g.node.is("Concat");
  SampleAxes axes = {.outputs = {g.axis}};
  for (size_t position = is_quantized ? 2 : 0; position < g.op.input_count();
       position += is_quantized ? 3 : 1)
    axes.inputs[position] = {g.axis};
  return axes;
}

}  // namespace

std::optional<SampleAxes> axes_of_movement(const Guide& g) {
  const Node& node = g.node;
  if (is_named(node, {"Concat", "QLinearConcat"})) return concat_axes(g);
  if (!is_any_of(node, {"Transpose", "Squeeze", "Unsqueeze", "Expand", "Slice", "DynamicSlice", "Resize",
                        "Upsample", "Pad", "Split", "Tile", "CenterCropPad", "AffineGrid"}))
    return std::nullopt;
  if (g.position != 0) return SampleAxes{};
  if (node.is("Transpose")) {
    const Ints order = permutation_of(node);
    return from_first_input(g, std::ranges::find(order, g.axis) - order.begin());
  }
  if (node.is("Squeeze")) return squeeze_axes(g);
  if (node.is("Unsqueeze")) return unsqueeze_axes(g);
  if (node.is("Expand")) return expand_axes(g);
  if (is_any_of(node, {"Slice", "DynamicSlice"})) check_slice(g);
  if (is_any_of(node, {"Resize", "Upsample"})) check_resize(g);
  if (node.is("Pad")) check_pad(g);
  if (node.is("Split") && stated_axis(g.op, g.op.integer("axis", 0)) == g.axis) works_along(g.axis);
  if (node.is("Tile") && (g.op.version() < 6 || size_for_batch(g, "repeats", g.axis) != Dim(1)))
    mixes("it repeats them along their own axis");
  if (node.is("CenterCropPad") && entry_for_batch(g)) works_along(g.axis);
  if (node.is("AffineGrid") && (g.axis != 0 || !is_span(g, size_for_batch(g, "size", 0).value_or(0))))
    works_along(g.axis);
  return from_first_input(g);
}

}  // namespace nnferry::simplify
