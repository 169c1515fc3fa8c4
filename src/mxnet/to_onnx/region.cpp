// Operators that pool regions of interest, which are rows of an image's number and two corners.

#include "mxnet/to_onnx/boxes.h"
#include "mxnet/to_onnx/translation.h"

namespace nnferry::mxnet {
namespace {

using namespace boxes;

struct Regions {
  Term maps;
  Term corners;
  Term asked_image;
  Term image;  // the nearest that exists

  static Regions read(Builder& b, MxNode& n) {
    const Term maps = shaped_input(b, n, 0, unknown_shape(4));
    const Term rows = shaped_input(b, n, 1, {Dim::unknown(), 5});
    const Term asked = columns(rows, 0).cast(DType::kInt64).cast(rows.dtype());
    const Term last = maps.size(0).cast(rows.dtype()) - 1;
    return {maps, columns(rows, 1, 4), asked, between(asked, rows.like(0), last)};
  }

  // Detectors fill their lists with regions of image -1, which give zeros.
  Term without_strays(Term pooled) const {
    return where(equals(asked_image, image).unsqueeze({2, 3}), pooled, pooled.like(0));
  }
};

Value* roi_pooling(Builder& b, MxNode& n) {
  const Regions regions = Regions::read(b, n);
  return regions.without_strays(
      regions.maps.apply("MaxRoiPool", {concat({regions.image, regions.corners}, 1)},
                         {{"pooled_shape", n.tuple("pooled_size", 2, 1, std::nullopt)},
                          {"spatial_scale", n.real("spatial_scale")}}));
}

Value* roi_align(Builder& b, MxNode& n) {
  const Regions regions = Regions::read(b, n);
  const Ints size = n.tuple("pooled_size", 2, 1, std::nullopt);
  const std::string coordinates = n.flag("aligned") ? "half_pixel" : "output_half_pixel";
  Term pooled =
      regions.maps.apply("RoiAlign", {regions.corners, regions.image.cast(DType::kInt64).squeeze({1})},
                         {{"output_height", size[0]},
                          {"output_width", size[1]},
                          {"spatial_scale", n.real("spatial_scale")},
                          {"sampling_ratio", std::max<int64_t>(n.integer("sample_ratio", -1), 0)},
                          {"coordinate_transformation_mode", coordinates}});
  if (n.flag("position_sensitive")) {
    // Each bin has a channel of its own, which is the diagonal of channels and bins.
    const int64_t bins = element_count(size);
    const Term channels = regions.maps.size(1) / bins;
    const Term squares = pooled.reshape({0, channels, checked_multiply(bins, bins)});
    pooled = squares.slice(2, 0, INT64_MAX, bins + 1).reshape({0, 0, size[0], size[1]});
  }
  return regions.without_strays(pooled);
}

}  // namespace

Translations region_translations() {
  return {
      {"ROIPooling", roi_pooling},
      {"_contrib_ROIAlign", roi_align},
  };
}

}  // namespace nnferry::mxnet
