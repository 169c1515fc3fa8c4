// GridSample and the operators on boxes.

#include "opset/rules.h"

namespace nnferry::opset {
namespace {

constexpr const char* kCoordinateMode = "coordinate_transformation_mode";

void name_mode_for_any_rank(Rewrite& r) {
  const std::string mode = r.text("mode");
  r.set({"mode", mode.starts_with("bi") ? mode.substr(2) : mode});
}

void name_mode_for_images(Rewrite& r) {
  if (r.input(0).rank() != 4) unsupported("before opset 20, GridSample takes only two spatial axes");
  const std::string mode = r.text("mode");
  r.set({"mode", mode == "nearest" ? mode : "bi" + mode});
}

// RoiAlign-10 has no half-pixel mode, so the regions are shifted instead. It also enlarges regions to at
// least one pixel, so they must be constant and no smaller than that.
void shift_regions(Rewrite& r) {
  r.drop(kCoordinateMode);
  if (r.text(kCoordinateMode) != "half_pixel") return;
  if (!r.is_known("rois")) unsupported("before opset 16, RoiAlign has no half_pixel coordinates");
  const Tensor regions = r.tensor("rois").value();
  const auto scale = static_cast<float>(r.real("spatial_scale"));
  std::vector<float> corners = regions.as<float>().copy();
  for (size_t i = 0; i < corners.size(); ++i) {
    corners[i] = corners[i] * scale - 0.5F;
    if (i % 4 >= 2 && !(corners[i] - corners[i - 2] >= 1))
      unsupported("before opset 16, RoiAlign has no regions smaller than a pixel");
  }
  if (bit_width(regions.dtype()) < 32)
    unsupported("{} cannot hold the shifted regions", name_of(regions.dtype()));
  r.set_input("rois", r.constant(Tensor::of(regions.shape(), corners).cast(regions.dtype())));
  r.set({"spatial_scale", 1.0});
}

constexpr Step kSamplingSteps[] = {
    {"GridSample", 20, name_mode_for_any_rank, name_mode_for_images},
    unchanged("NonMaxSuppression", 11),
    {"RoiAlign", 16,
     [](Rewrite& r) {
       r.set({kCoordinateMode, "output_half_pixel"});
     },
     shift_regions},
};

}  // namespace

Steps sampling_steps() { return kSamplingSteps; }

}  // namespace nnferry::opset
