#include <algorithm>
#include <cmath>

#include "ops/core/operator.h"
#include "ops/image/resample.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

using Mode = Sampling::Mode;
using Coordinates = Sampling::Coordinates;
using Reals = std::vector<double>;

enum class AspectRatio { kStretch, kNotLarger, kNotSmaller };

int64_t whole_size(float size) {
  require(size < 0x1p62F, "the output would have an axis of {} elements", size);
  return static_cast<int64_t>(size);
}

// floor(size * scale)
Dim scaled_size(const Dim& size, double scale) {
  constexpr int64_t kDenominator = 1024;
  const double numerator = scale * kDenominator;
  if (std::trunc(numerator) == numerator && numerator <= INT32_MAX) {
    return floor_div(size * static_cast<int64_t>(numerator), kDenominator);
  }
  if (!size.is_constant()) return Dim::unknown();
  // In single precision 10 * 0.7 is 7, as the model's author meant and as ONNX Runtime finds.
  return whole_size(static_cast<float>(*size.constant()) * static_cast<float>(scale));
}

// Returns nullopt for a run-time operand and does not throw NotKnown, so that the output's rank can still be
// inferred.
template <class Values>
std::optional<Values> if_known(const Operands& op, Values (Operands::*read)(std::string_view) const,
                               std::string_view name) {
  try {
    return (op.*read)(name);
  } catch (const NotKnown&) {
    return std::nullopt;
  }
}

Coordinates read_coordinates(const Operands& op) {
  const auto coordinates =
      op.choice<Coordinates>("coordinate_transformation_mode",
                             {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
                              "tf_half_pixel_for_nn", "align_corners", "asymmetric", "tf_crop_and_resize"});
  require(coordinates != Coordinates::kHalfPixelSymmetric || op.version() >= 19,
          "half_pixel_symmetric needs opset 19 or later");
  return coordinates;
}

Sampling read_sampling(const Operands& op) {
  if (op.version() < 11) {
    const Mode mode = op.choice<Mode>("mode", {"nearest", op.version() == 1 ? "bilinear" : "linear"});
    return {mode, Coordinates::kAsymmetric, Sampling::Rounding::kCeilWhenShrinking};
  }
  return {
      .mode = op.choice<Mode>("mode", {"nearest", "linear", "cubic"}),
      .coordinates = read_coordinates(op),
      .rounding = op.choice<Sampling::Rounding>("nearest_mode",
                                                {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}),
      .cubic_a = op.real("cubic_coeff_a"),
      .exclude_outside = op.flag("exclude_outside"),
      .antialias = op.flag("antialias"),
      .extrapolation = op.real("extrapolation_value"),
  };
}

std::optional<Reals> read_scales(const Operands& op) {
  std::optional<Reals> scales = op.version() == 1
                                    ? Reals{1, 1, op.real("height_scale"), op.real("width_scale")}
                                    : if_known(op, &Operands::reals, "scales");
  for (const double scale : scales.value_or(Reals{})) {
    require(scale > 0 && std::isfinite(scale), "a scale is {}; it must be positive and finite", scale);
    require(scale >= 1 || !op.node().is("Upsample"), "a scale is {}; only Resize takes one below 1", scale);
  }
  return scales;
}

// Rounds to the nearest value of an integer type and saturates, because cubic interpolation can overshoot the
// type's range.
std::vector<double> round_into(DType type, const Tensor& interpolated) {
  const double count = std::ldexp(1, bit_width(type));
  const double least = is_unsigned(type) ? 0 : -count / 2;
  std::vector<double> values = interpolated.as<double>().copy();
  for (double& value : values) value = std::clamp(std::nearbyint(value), least, least + count - 1);
  return values;
}

// Resize and Upsample. An operand is nullopt if it is only known at run time, and empty if the node omits it.
struct Resize {
  Sampling sampling;
  AspectRatio aspect_ratio;
  Ints axes;
  std::optional<Reals> scales;
  std::optional<Shape> sizes;
  std::optional<Reals> crop;  // all starts, then all ends

  static Resize read(const Operands& op) {
    Resize resize = {
        .sampling = read_sampling(op),
        .aspect_ratio =
            op.choice<AspectRatio>("keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"}),
        .axes = normalize_axes(op.integers("axes"), op.rank(0)),
        .scales = read_scales(op),
        .sizes = if_known(op, &Operands::dims, "sizes"),
    };
    if (resize.axes.empty()) resize.axes = iota(op.rank(0));
    resize.crop =
        resize.sampling.coordinates == Coordinates::kCrop ? if_known(op, &Operands::reals, "roi") : Reals{};
    return resize;
  }

  bool by_scales() const { return scales && !scales->empty(); }
  bool by_sizes() const { return sizes && !sizes->empty(); }

  void check_operands() const {
    require(!by_scales() || !by_sizes(), "both 'scales' and 'sizes' are given; give one of them");
    require(by_scales() || by_sizes() || !scales || !sizes, "neither 'scales' nor 'sizes' is given");
    require(sampling.coordinates != Coordinates::kCrop || !crop || !crop->empty(), "a crop needs 'roi'");
    const auto check_length = [](std::string_view name, size_t length, size_t needed) {
      require(length == 0 || length == needed, "'{}' has {} values; it needs {}", name, length, needed);
    };
    if (scales) check_length("scales", scales->size(), axes.size());
    if (sizes) check_length("sizes", sizes->size(), axes.size());
    if (crop) check_length("roi", crop->size(), 2 * axes.size());
    for (const Dim& size : sizes.value_or(Shape{})) {
      require(size.constant().value_or(0) >= 0, "'sizes' holds a negative size");
    }
  }

  // The scale factor for each of `axes`, or nullopt if it depends on a symbolic size.
  std::optional<std::vector<float>> factors(const Shape& x) const {
    if (by_scales()) return std::vector<float>(scales->begin(), scales->end());
    std::vector<float> ratios;
    for (size_t i = 0; i < axes.size(); ++i) {
      const std::optional<int64_t> from = x[axes[i]].constant();
      const std::optional<int64_t> to = (*sizes)[i].constant();
      if (!from || !to) return std::nullopt;
      ratios.push_back(*from == 0 ? 1 : static_cast<float>(*to) / static_cast<float>(*from));
    }
    if (aspect_ratio == AspectRatio::kNotLarger) std::ranges::fill(ratios, std::ranges::min(ratios));
    if (aspect_ratio == AspectRatio::kNotSmaller) std::ranges::fill(ratios, std::ranges::max(ratios));
    return ratios;
  }

  // Along `axes[i]`.
  Dim output_size(const Shape& x, size_t i) const {
    const Dim& size = x[axes[i]];
    if (by_scales()) return scaled_size(size, (*scales)[i]);
    if (!by_sizes()) return Dim::unknown();
    if (aspect_ratio == AspectRatio::kStretch) return (*sizes)[i];
    const std::optional<std::vector<float>> common = factors(x);
    if (!common) return Dim::unknown();
    return whole_size(std::round(common->front() * static_cast<float>(*size.constant())));
  }

  void infer(Infer& c) const {
    check_operands();
    const DType type = c.dtype(0);
    if (sampling.mode != Mode::kNearest && type != DType::kUnknown && !is_float(type) && !is_integer(type)) {
      unsupported("{} values cannot be interpolated; use mode nearest", name_of(type));
    }
    const Shape& x = c.shape(0);
    Shape y = x;
    for (size_t i = 0; i < axes.size(); ++i) {
      const int64_t axis = axes[i];
      y[axis] = output_size(x, i);
      require(x[axis] != 0 || y[axis].constant().value_or(0) == 0, "axis {} is empty, so it cannot grow",
              axis);
    }
    c.set_shape(0, y);
  }

  std::vector<ResizedAxis> resized_axes(const Ints& x, const Ints& y) const {
    const std::vector<float> scale = factors(shape_of(x)).value();
    std::vector<ResizedAxis> resized;
    for (size_t i = 0; i < axes.size(); ++i) {
      ResizedAxis along = {axes[i], x[axes[i]], y[axes[i]], scale[i]};
      if (!crop->empty()) {
        along.crop_start = static_cast<float>((*crop)[i]);
        along.crop_end = static_cast<float>((*crop)[axes.size() + i]);
      }
      resized.push_back(along);
    }
    return resized;
  }

  void eval(Eval& c) const {
    const Tensor& x = c.input(0);
    const Ints shape = c.output_shape(0);
    if (element_count(shape) == 0) return c.set(0, Tensor::zeros(x.dtype(), shape));
    Tensor y = x;
    for (const ResizedAxis& along : resized_axes(x.shape(), shape)) y = resample(y, sampling, along);
    if (is_integer(x.dtype()) && is_float(y.dtype())) return c.set(0, round_into(x.dtype(), y));
    c.set(0, y);
  }
};

// Exporters join the constant scales of batch and channels to computed ones.
double scale_at(const AxisQuery& query, int64_t entry) {
  const Node& node = query.op.node();
  const std::optional<int> position = node.schema->input_position("scales");
  const Value* stated = position ? node.input(*position) : nullptr;
  const Node* join = stated != nullptr ? stated->producer() : nullptr;
  const std::optional<Tensor> front =
      join != nullptr && join->is("Concat") ? join->input(0)->fact.constant : std::nullopt;
  if (front && entry < front->size()) return front->as<double>()[entry];
  const std::vector<double> scales = query.op.reals("scales");
  return entry < std::ssize(scales) ? scales[entry] : 1;
}

AxisMap resize_axes(const AxisQuery& query) {
  if (query.position != 0) return {};
  const std::optional<int64_t> entry = entry_of_axis(query);
  const std::optional<Dim> size = size_entry(query, "sizes", entry);
  if (!entry) return same_axis(query);
  const bool keeps_size =
      size ? is_whole_axis(query, *size) && query.op.text("keep_aspect_ratio_policy", "stretch") == "stretch"
           : scale_at(query, *entry) == 1;
  if (!keeps_size) combines_elements();
  const std::string coordinates = query.op.text("coordinate_transformation_mode", "");
  if (coordinates == "tf_half_pixel_for_nn" &&
      (query.op.text("mode") != "nearest" || query.op.text("nearest_mode").ends_with("ceil")))
    combines_elements();
  if (coordinates == "tf_crop_and_resize") {
    const std::vector<double> region = query.op.reals("roi");
    if (region.size() < 2 * static_cast<size_t>(*entry + 1) || region[*entry] != 0 ||
        region[region.size() / 2 + *entry] != 1)
      combines_elements();
  }
  return same_axis(query);
}

constexpr Operator kResizeOperators[] = {
    define<Resize::read>("Resize", resize_axes),
    define<Resize::read>("Upsample", resize_axes),
};

}  // namespace

Resampling read_resampling(const Operands& op, const Ints& shape) {
  const Resize resize = Resize::read(op);
  return {resize.sampling, resize.resized_axes(op.input(0).sizes().value(), shape)};
}

Operators resize_operators() { return kResizeOperators; }

}  // namespace nnferry
