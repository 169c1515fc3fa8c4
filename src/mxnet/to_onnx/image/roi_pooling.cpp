// Operators that pool regions of interest. A region is a row of an image index and two corners.

#include <functional>

#include "mxnet/to_onnx/image/boxes.h"
#include "mxnet/to_onnx/math/formulas.h"
#include "mxnet/to_onnx/shared/values.h"
#include "mxnet/to_onnx/translation.h"

namespace nnferry::mxnet {
namespace {

using namespace boxes;

struct Regions {
  Term maps;
  Term corners;
  Term asked_image;
  Term image;  // `asked_image` clamped to the batch

  static Regions read(Builder& b, MxNode& n) {
    const Term maps = shaped_input(b, n, 0, unknown_shape(4));
    const Term rows = shaped_input(b, n, 1, {Dim::unknown(), 5});
    const Term asked = columns(rows, 0).cast(DType::kInt64).cast(rows.dtype());
    const Term last = maps.size(0).cast(rows.dtype()) - 1;
    return {maps, columns(rows, 1, 4), asked, clamped(asked, rows.like(0), last)};
  }

  // Detectors pad their lists with regions whose image index is -1. Those give zeros.
  Term zeroed_where_padding(Term pooled) const {
    return where(equals(asked_image, image).unsqueeze({2, 3}), pooled, pooled.like(0));
  }
};

Value* roi_pooling(Builder& b, MxNode& n) {
  const Regions regions = Regions::read(b, n);
  return regions.zeroed_where_padding(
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
    // Each bin reads its own channel, so take the diagonal of [channels, bins].
    const int64_t bins = element_count(size);
    const Term channels = regions.maps.size(1) / bins;
    const Term squares = pooled.reshape({0, channels, checked_multiply(bins, bins)});
    pooled = squares.slice(2, 0, INT64_MAX, bins + 1).reshape({0, 0, size[0], size[1]});
  }
  return regions.zeroed_where_padding(pooled);
}

// The grid of position-sensitive ROI pooling, in which each group of bins reads its own channels. Coordinates
// of bins are [regions, bins, 2], with x before y.
struct SensitiveGrid {
  Regions regions;
  int64_t channels;  // of the result
  int64_t side;
  int64_t groups;  // along one side
  Term start;
  Term size;

  static SensitiveGrid read(Builder& b, MxNode& n, double shift) {
    constexpr int64_t kMaxSide = 1024;
    const Regions regions = Regions::read(b, n);
    const int64_t channels = n.positive("output_dim");
    const int64_t side = n.positive("pooled_size");
    require(side <= kMaxSide, "pooled_size is {}; it must be at most {}", side, kMaxSide);
    const int64_t groups = n.integer("group_size", 0) == 0 ? side : n.positive("group_size");
    shaped_input(b, n, 0, {Dim::unknown(), Dim(channels) * groups * groups, Dim::unknown(), Dim::unknown()});
    const Term corners = regions.corners.unsqueeze({1});
    const Corners whole = Corners::of(corners.apply("Sign") * (corners.apply("Abs") + 0.5).apply("Floor"));
    const double scale = n.real("spatial_scale");
    const Term start = whole.low * scale - shift;
    return {regions, channels, side,
            groups,  start,    binary("Max", (whole.high + 1) * scale - shift - start, 0.1)};
  }

  // A number for each bin, as [bins, 1].
  Term by_bin(const std::function<int64_t(int64_t column, int64_t row)>& number) const {
    Ints values;
    for (int64_t bin = 0; bin < side * side; ++bin) values.push_back(number(bin % side, bin / side));
    return Term(start.builder(), start.builder().ints(values)).unsqueeze({1});
  }

  Term bin_start(int64_t further = 0) const {
    const Term across = by_bin([&](int64_t column, int64_t) { return column + further; });
    const Term down = by_bin([&](int64_t, int64_t row) { return row + further; });
    return concat({across, down}, 1).cast(size.dtype()) * (size / side) + start;
  }

  Term map_size() const {
    return size_list(start.builder(), {regions.maps.size(3), regions.maps.size(2)}).cast(start.dtype());
  }

  // Returns a function that reads [regions, bins, channels] at integer points of `planes`, which have the
  // layout of the feature maps. With several `parts`, the result has a leading axis for them, and the
  // channels are divided among them.
  std::function<Term(Term)> reader_of(Term planes, int64_t parts = 1) const {
    const int64_t planes_per_part = groups * groups;
    const Term height = planes.size(2);
    const Term width = planes.size(3);
    const Term table = planes.reshape({-1, channels / parts, height * width * planes_per_part})
                           .transpose({0, 2, 1})
                           .reshape({-1, channels / parts});
    Term part = regions.image.cast(DType::kInt64).unsqueeze({1}) * parts;
    if (parts > 1)
      part = part + count_to(size_list(start.builder(), {parts}), DType::kInt64).unsqueeze({1, 2, 3});
    const Term group = by_bin(
        [&](int64_t column, int64_t row) { return row * groups / side * groups + column * groups / side; });
    const Term first_row = (part * planes_per_part + group) * height;
    return [=](Term points) {
      const Term pixel = points.cast(DType::kInt64);
      const Term index = (first_row + columns(pixel, 1)) * width + columns(pixel, 0);
      return table.gather(0, index.squeeze({index.rank() - 1}));
    };
  }

  Term as_maps(Term by_channel) const {
    return regions.zeroed_where_padding(by_channel.reshape({regions.corners.size(0), channels, side, side}));
  }
};

// The point with the x of one and the y of the other.
Term crossing(Term x, Term y) { return concat({columns(x, 0), columns(y, 1)}, x.rank() - 1); }

// The sum over each bin comes from an integral image. That subtracts large numbers, so it is computed in
// float64.
Value* sensitive_pooling(Builder& b, MxNode& n) {
  const SensitiveGrid grid = SensitiveGrid::read(b, n, 0);
  const Term maps = grid.regions.maps;
  const Term sums = maps.cast(DType::kDouble)
                        .apply("Pad", {b.ints({0, 0, 1, 1, 0, 0, 0, 0})})
                        .apply("CumSum", {b.integer(2)})
                        .apply("CumSum", {b.integer(3)});
  const Term low = clamped(grid.bin_start().apply("Floor"), maps.like(0), grid.map_size());
  const Term high = clamped(grid.bin_start(1).apply("Ceil"), low, grid.map_size());
  const auto sum_at = grid.reader_of(sums);
  const auto sum_to = [&](Term x, Term y) { return sum_at(crossing(x, y)); };
  const Term total = (sum_to(high, high) - sum_to(low, high)) - (sum_to(high, low) - sum_to(low, low));
  const Term area = binary("Max", (high - low).reduce("ReduceProd", {2}), 1);
  return grid.as_maps((total.cast(maps.dtype()) / area).transpose({0, 2, 1}));
}

// How far each bin moves in units of its region's size, as [classes, regions, bins, 2].
Term bin_shifts(Builder& b, MxNode& n, const SensitiveGrid& grid) {
  const int64_t parts = n.integer("part_size", 0) == 0 ? grid.side : n.positive("part_size");
  const Term shifts = shaped_input(b, n, 2, {grid.regions.corners.dim(0), Dim::unknown(), parts, parts});
  const int64_t classes = shifts.fixed_size(1) / 2;
  require(classes > 0 && grid.channels % classes == 0,
          "its offsets {} are not for a divisor of output_dim, {}", to_string(shifts.shape()), grid.channels);
  const auto part_of_bin = [&](int64_t bin) {
    return static_cast<int64_t>(static_cast<float>(bin) / static_cast<float>(grid.side) *
                                static_cast<float>(parts));
  };
  const Term part = grid.by_bin(
      [&](int64_t column, int64_t row) { return part_of_bin(row) * parts + part_of_bin(column); });
  const Term by_bin = shifts.reshape({0, classes, 2, -1}).gather(3, part.squeeze({1}));
  return by_bin.transpose({1, 0, 3, 2}) * n.real("trans_std", 0);
}

// Each bin is shifted, then sampled, and the samples that lie on the feature map are averaged.
Value* deformable_pooling(Builder& b, MxNode& n) {
  n.ignore({"part_size", "trans_std"});  // they matter only with offsets
  const SensitiveGrid grid = SensitiveGrid::read(b, n, 0.5);
  const Term maps = grid.regions.maps;
  const Term start = n.flag("no_trans") ? grid.bin_start().unsqueeze({0})
                                        : grid.bin_start() + bin_shifts(b, n, grid) * grid.size;
  const int64_t classes = start.fixed_size(0);

  // From here on, the first axis runs over the samples of a bin.
  const int64_t samples = n.positive("sample_per_part", 1);
  const Term sample =
      count_to(size_list(b, {checked_multiply(samples, samples)}), DType::kInt64).unsqueeze({1, 2, 3, 4});
  const Term steps = concat({binary("Mod", sample, samples), sample / samples}, 4).cast(maps.dtype());
  const Term exact = start + steps * (grid.size / grid.side / samples);
  const Term last = grid.map_size() - 1;
  const Term is_before = exact < -0.5;
  const Term is_beyond = exact > last + 0.5;
  const Term counts = negated(either(is_before, is_beyond)).cast(maps.dtype()).reduce("ReduceMin", {4});

  const Term point = clamped(exact, maps.like(0), last);
  const Term low = point.apply("Floor");
  const Term high = point.apply("Ceil");
  const auto mix = [&](Term from, Term to, int64_t axis) {
    return from + (to - from) * columns(point - low, axis);
  };
  const auto value_at = grid.reader_of(maps, classes);
  const auto along_row = [&](Term y) {
    return mix(value_at(crossing(low, y)), value_at(crossing(high, y)), 0);
  };
  const Term total = (mix(along_row(low), along_row(high), 1) * counts).reduce("ReduceSum", {0}, false);
  const Term mean = total / binary("Max", counts.reduce("ReduceSum", {0}, false), 1);
  return grid.as_maps(mean.transpose({1, 0, 3, 2}));
}

Fact expects_regions(BackwardQuery& node) {
  return node.position == 1 ? Fact::tensor(node.output.dtype, Shape{Dim::unknown(), 5})
                            : expects_images(node);
}

}  // namespace

Translations roi_pooling_translations() {
  return {
      {"ROIPooling", roi_pooling, expects_regions},
      {"_contrib_DeformablePSROIPooling", deformable_pooling, expects_regions},
      {"_contrib_PSROIPooling", sensitive_pooling, expects_regions},
      {"_contrib_ROIAlign", roi_align, expects_regions},
  };
}

}  // namespace nnferry::mxnet
