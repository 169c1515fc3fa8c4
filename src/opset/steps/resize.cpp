// Upsample and Resize-10 use asymmetric coordinates. In nearest mode they round down on an axis that grows
// and up on one that shrinks. Whatever an older version cannot express is refused here, and then decomposed.

#include <algorithm>
#include <cmath>

#include "opset/rules.h"
#include "opset/shared/axis_resize.h"

namespace nnferry::opset {
namespace {

constexpr const char* kCoordinates = "coordinate_transformation_mode";

Value* floats(Rewrite& r, std::vector<float> values) { return r.constant(Tensor::vector(std::move(values))); }

void list_scales(Rewrite& r) {
  r.set({"scales",
         Tensor::vector<double>({1, 1, r.real("height_scale"), r.real("width_scale")}).as<float>().copy()});
  r.drop("height_scale");
  r.drop("width_scale");
  if (r.text("mode") == "bilinear") r.set({"mode", "linear"});
}

bool never_shrinks(const std::vector<double>& scales) {
  return std::ranges::all_of(scales, [](double scale) { return scale >= 1; });
}

void to_upsample(Rewrite& r) {
  if (!r.target().has("Upsample") || !never_shrinks(r.reals("scales")))
    unsupported("opset {} has no Resize, and Upsample cannot stand in", r.target().opset);
  r.replace_with({r.op_at(9, "Upsample", {r.input(0), r.input(1)}, r.node().attributes())});
}

void state_old_sampling(Rewrite& r) {
  const Term scales = r.input("scales");
  Value* no_region = floats(r, {});
  r.set({kCoordinates, "asymmetric"});
  r.set_inputs({r.input(0), no_region, scales});
  if (r.text("mode") != "nearest") return;
  r.set({"nearest_mode", "floor"});
  if (r.is_known("scales")) {
    const std::vector<double> factors = r.reals("scales");
    if (never_shrinks(factors)) return;
    if (std::ranges::max(factors) <= 1) return r.set({"nearest_mode", "ceil"});
  }
  const Term shrunk = r.input(0).apply("Resize", {nullptr, binary("Min", scales, 1)},
                                       {{kCoordinates, "asymmetric"}, {"nearest_mode", "ceil"}});
  r.set_inputs({shrunk, no_region, binary("Max", scales, 1)});
}

bool has_whole_scale(const AxisResize& along) {
  return along.scale && std::trunc(*along.scale) == *along.scale;
}

bool samples_as_version_10(Rewrite& r, const AxisResize& along) {
  const std::string coordinates = r.text(kCoordinates);
  if (r.text("mode") == "linear") return coordinates == "asymmetric";
  const std::string rounding = r.text("nearest_mode");
  const std::string old_rounding = *along.scale < 1 ? "ceil" : "floor";
  if (coordinates == "asymmetric" && rounding == old_rounding) return true;
  if (along.is_fixed())
    return nearest_input_indices(along, coordinates, rounding) ==
           nearest_input_indices(along, "asymmetric", old_rounding);
  // With an integer scale, the half-pixel modes also just repeat each pixel.
  if (!has_whole_scale(along)) return false;
  if (coordinates == "tf_half_pixel_for_nn") return rounding == "floor";
  return coordinates.ends_with("half_pixel") && rounding.starts_with("round");
}

// Whether floor(input size * scale) is the requested size, in both single and double precision, since
// runtimes use either.
bool scale_gives_size(const AxisResize& along) {
  if (!along.is_fixed()) return has_whole_scale(along);
  const auto from = static_cast<double>(*along.from.constant());
  const auto to = static_cast<double>(*along.to.constant());
  return std::floor(from * *along.scale) == to && std::floor(static_cast<float>(from) * *along.scale) == to;
}

// The scales for all axes of the input.
Value* scales_for(Rewrite& r, const std::vector<AxisResize>& resizes) {
  std::vector<float> scales(r.input(0).rank(), 1);
  for (const AxisResize& along : resizes) {
    if (resizes_by_sizes(r) && !scale_gives_size(along))
      unsupported("Resize needs scales for this at opset {}, and none gives its sizes", r.target().opset);
    scales[along.axis] = *along.scale;
  }
  return floats(r, scales);
}

void require_old_sampling(Rewrite& r) {
  const std::string mode = r.text("mode");
  if (mode == "linear" && r.text(kCoordinates) == "asymmetric" && !resizes_by_sizes(r)) {
    r.set_inputs({r.input(0), r.input("scales")});
  } else {
    const std::vector<AxisResize> resizes = axis_resizes(r);
    const auto fits = [&](const AxisResize& along) { return along.scale && samples_as_version_10(r, along); };
    if (mode == "cubic" || !std::ranges::all_of(resizes, fits))
      unsupported("Resize cannot sample in this way before opset 11");
    r.set_inputs({r.input(0), scales_for(r, resizes)});
  }
  for (const Attribute& attribute : r.node().attributes()) {
    if (attribute.name != "mode") r.drop(attribute.name);
  }
}

void omit_empty_operands(Rewrite& r) {
  for (const char* name : {"roi", "scales"}) {
    if (r.input(name).fact().sizes() == Ints{0}) r.drop(name);
  }
  if (r.text(kCoordinates) != "tf_half_pixel_for_nn") return;
  if (r.text("mode") == "nearest" && r.text("nearest_mode") == "floor") {
    r.set({kCoordinates, "half_pixel"});
    r.set({"nearest_mode", "round_prefer_ceil"});
  } else {
    r.replace_with({resized_by_gathering(r)});
  }
}

void give_empty_operands(Rewrite& r) {
  for (const char* name : {"roi", "scales"}) {
    if (!r.optional_input(name)) r.set_input(name, floats(r, {}));
  }
}

// Expands a list for the node's `axes` to one for all axes, filling in `defaults`. For 'roi', both lists hold
// the starts and then the ends.
Term for_all_axes(Rewrite& r, Term given, Term defaults) {
  const Ints axes = resized_axes(r);
  const int64_t rank = r.input(0).rank();
  Ints picks = iota(defaults.fixed_size(0));
  int64_t next = std::ssize(picks);
  for (int64_t run = 0; run < std::ssize(picks); run += rank) {
    for (const int64_t axis : axes) picks[run + axis] = next++;
  }
  return concat({defaults.cast(given.dtype()), given}, 0).gather(0, r.ints(picks));
}

void list_all_axes(Rewrite& r) {
  const Term x = r.input(0);
  std::vector<float> ones(x.rank(), 1);
  if (resizes_by_sizes(r)) {
    r.set_input("sizes", for_all_axes(r, r.input("sizes"), x.sizes(0, x.rank())));
  } else {
    r.set_input("scales", for_all_axes(r, r.input("scales"), r.term(floats(r, ones))));
  }
  if (r.text(kCoordinates) != "tf_crop_and_resize") return r.drop("roi");
  ones.insert(ones.begin(), x.rank(), 0);
  r.set_input("roi", for_all_axes(r, r.input("roi"), r.term(floats(r, ones))));
}

void resize_before_18(Rewrite& r) {
  const auto may_shrink = [](const AxisResize& along) { return along.scale.value_or(0) < 1; };
  if (r.flag("antialias") && r.text("mode") != "nearest" && std::ranges::any_of(axis_resizes(r), may_shrink))
    unsupported("Resize has no 'antialias' at opset {}", r.target().opset);
  if (!r.integers("axes").empty()) list_all_axes(r);
  if (resizes_by_sizes(r) && r.text("keep_aspect_ratio_policy") != "stretch") {
    r.set_input("scales", scales_for(r, axis_resizes(r)));
    r.drop("sizes");
  }
  for (const char* name : {"antialias", "axes", "keep_aspect_ratio_policy"}) r.drop(name);
}

// half_pixel_symmetric differs from half_pixel only if the output size was rounded.
void avoid_symmetric_mode(Rewrite& r) {
  if (r.text(kCoordinates) != "half_pixel_symmetric") return;
  const bool stated = resizes_by_sizes(r) && r.text("keep_aspect_ratio_policy") == "stretch";
  if (!stated && !std::ranges::all_of(axis_resizes(r), has_whole_scale))
    unsupported("Resize has no half_pixel_symmetric at opset {}", r.target().opset);
  r.set({kCoordinates, "half_pixel"});
}

constexpr Step kResizeSteps[] = {
    {"Resize", 10, nullptr, to_upsample},
    {"Resize", 11, state_old_sampling, require_old_sampling},
    {"Resize", 13, omit_empty_operands, give_empty_operands},
    {"Resize", 18, nullptr, resize_before_18},
    {"Resize", 19, nullptr, avoid_symmetric_mode},
    {"Upsample", 7, list_scales},
    {"Upsample", 9, [](Rewrite& r) { r.attribute_to_input("scales"); },
     [](Rewrite& r) { r.input_to_attribute("scales"); }},
    unchanged("Upsample", 10),
};

}  // namespace

Steps resize_steps() { return kResizeSteps; }

}  // namespace nnferry::opset
