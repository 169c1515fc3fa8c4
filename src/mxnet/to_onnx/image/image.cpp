// Gluon's image transforms. They take one image or a batch, with the channels last until to_tensor.

#include <algorithm>

#include "mxnet/to_onnx/math/formulas.h"
#include "mxnet/to_onnx/shared/axes.h"
#include "mxnet/to_onnx/shared/shape_checks.h"
#include "mxnet/to_onnx/shared/values.h"
#include "mxnet/to_onnx/translation.h"

namespace nnferry::mxnet {
namespace {

// OpenCV's numbers for `interp`.
constexpr int64_t kNearest = 0;
constexpr int64_t kLinear = 1;
constexpr int64_t kCubic = 2;

Term read_image(Builder& b, MxNode& n) {
  const Term x(b, n.input(0));
  require(x.rank() == 3 || x.rank() == 4, "it needs an input of rank 3 or 4, but gets {}",
          to_string(x.shape()));
  return x;
}

// Source pixels per pixel of the result, rounded as OpenCV does.
Term pixel_step(Term from, Term to) { return 1 / (to.cast(DType::kDouble) / from.cast(DType::kDouble)); }

Term pixels_at(Term x, int64_t axis, Term coordinates) {
  const Term last = x.size(axis).cast(coordinates.dtype()) - 1;
  return x.gather(axis, clamped(coordinates, coordinates.like(0), last).cast(DType::kInt64));
}

Term nearest_along(Term x, int64_t axis, Term size) {
  return pixels_at(x, axis, count_to(size, DType::kDouble) * pixel_step(x.size(axis), size));
}

// The two pixels around each sampling position along an axis, times their fixed-point weights (in 1/2048).
std::pair<Term, Term> weighted_neighbours(Term x, int64_t axis, Term size) {
  const Term exact = (count_to(size, DType::kDouble) + 0.5) * pixel_step(x.size(axis), size) - 0.5;
  const Term coordinates = exact.cast(DType::kFloat);
  const Term before = coordinates.apply("Floor");
  const Term fraction = coordinates - before;
  const auto weighted = [&](Term whole, Term share) {
    const Term weights = (share * 2048).apply("Round").cast(DType::kInt32);
    return pixels_at(x, axis, whole) * weights.unsqueeze(iota(x.rank() - 1 - axis, 1));
  };
  return {weighted(before, 1 - fraction), weighted(before + 1, fraction)};
}

// OpenCV interpolates bytes in fixed point and truncates intermediate results. Interpolating in float would
// sometimes be off by one.
Term linear_bytes(Term x, Term height, Term width) {
  const auto [left, right] = weighted_neighbours(x.cast(DType::kInt32), x.rank() - 2, width);
  const auto [upper, lower] = weighted_neighbours((left + right) / 16, x.rank() - 3, height);
  return ((upper / 65536 + lower / 65536 + 2) / 4).cast(DType::kUint8);
}

Term interpolated(Term x, Term height, Term width, const std::string& mode) {
  Builder& b = x.builder();
  const Term planes(b, to_channels_first(b, x.rank() == 3 ? x.unsqueeze({0}) : x));
  const Term sizes = size_list(b, {planes.sizes(0, 2), height, width});
  const Term y(b, to_channels_last(b, planes.apply("Resize", {nullptr, nullptr, sizes}, {{"mode", mode}})));
  return x.rank() == 3 ? y.squeeze({0}) : y;
}

Value* resize(Builder& b, MxNode& n) {
  const Term x = read_image(b, n);
  const int64_t row_axis = x.rank() - 3;
  const Ints size = n.tuple("size", n.tuple("size").size() == 1 ? 1 : 2, 1, std::nullopt);
  Term width = size_list(b, {size.front()});
  Term height = size_list(b, {size.back()});
  if (n.flag("keep_ratio") && size.size() == 1) {
    const Term shorter = binary("Min", x.size(row_axis), x.size(row_axis + 1));
    height = x.size(row_axis) * height / shorter;
    width = x.size(row_axis + 1) * width / shorter;
  }
  const int64_t method = n.integer("interp", kLinear);
  if (method == kNearest) return nearest_along(nearest_along(x, row_axis, height), row_axis + 1, width);
  if (method == kLinear && x.dtype() == DType::kUint8) return linear_bytes(x, height, width);
  if (!is_float(x.dtype()) || (method != kLinear && method != kCubic)) {
    unsupported(
        "'interp' is {} for {} pixels; nnferry translates 0, 1 for uint8 and floats, and 2 for floats",
        method, name_of(x.dtype()));
  }
  return interpolated(x, height, width, method == kLinear ? "linear" : "cubic");
}

Value* image_crop(Builder& b, MxNode& n) {
  const Term x = read_image(b, n);
  const auto cut = [&](Term image, int64_t axis, int64_t start, int64_t length) {
    const int64_t end = checked_add(start, length);
    require(start >= 0 && less(x.dim(axis), end) != Truth::kYes, "it cannot cut {} to {} from axis {} of {}",
            start, end, axis, to_string(x.shape()));
    return image.slice(axis, start, end);
  };
  const Term rows = cut(x, x.rank() - 3, n.integer("y"), n.positive("height"));
  return cut(rows, x.rank() - 2, n.integer("x"), n.positive("width"));
}

Value* to_tensor(Builder& b, MxNode& n) {
  const Term x = read_image(b, n);
  return x.cast(DType::kFloat).transpose(x.rank() == 3 ? Ints{2, 0, 1} : Ints{0, 3, 1, 2}) / 255;
}

Value* normalize(Builder& b, MxNode& n) {
  const Term x = read_image(b, n);
  const Term pixels = is_float(x.dtype()) ? x : x.cast(DType::kFloat);
  const auto by_channel = [&](std::string_view name, double fallback) {
    const std::vector<double> values = n.reals(name, {fallback});
    if (values.size() != 1) require_width(x.dim(-3), std::ssize(values), "channels");
    return numbers(pixels, values).unsqueeze({1, 2});
  };
  const Term centered = pixels - by_channel("mean", 0);
  return (centered / by_channel("std", 1)).cast(x.dtype());
}

// MXNet counts the axis from the front, also in a batch.
Translate flip(int64_t axis) {
  return [axis](Builder& b, MxNode& n) -> Value* { return read_image(b, n).slice(axis, -1, -INT64_MAX, -1); };
}

Fact expects_its_channels(BackwardQuery& node) {
  if (!node.output.shape || node.output.shape->empty()) return {};
  Shape shape = unknown_shape(std::ssize(*node.output.shape));
  shape.back() = node.output.shape->back();
  return Fact::tensor(node.output.dtype, shape);
}

Fact expects_channels_last(BackwardQuery& node) {
  if (node.output.rank() != 3 && node.output.rank() != 4) return {};
  Shape shape = *node.output.shape;
  std::rotate(shape.end() - 3, shape.end() - 2, shape.end());
  return Fact::tensor(node.output.dtype, shape);
}

}  // namespace

Translations image_translations() {
  return {
      {"_image_crop", image_crop, expects_its_channels},
      {"_image_flip_left_right", flip(1), expects_its_output},
      {"_image_flip_top_bottom", flip(0), expects_its_output},
      {"_image_normalize", normalize, expects_its_output},
      {"_image_resize", resize, expects_its_channels},
      {"_image_to_tensor", to_tensor, expects_channels_last},
  };
}

}  // namespace nnferry::mxnet
