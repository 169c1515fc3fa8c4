// Operators that change the height and width of a batch of images.

#include <cmath>

#include "mxnet/to_onnx/math/formulas.h"
#include "mxnet/to_onnx/shared/shape_checks.h"
#include "mxnet/to_onnx/shared/values.h"
#include "mxnet/to_onnx/translation.h"

namespace nnferry::mxnet {
namespace {

Value* image_input(MxNode& n, size_t position) {
  require_rank(n.input(position), 4);
  return n.input(position);
}

Value* crop(Builder& b, MxNode& n) {
  n.ignore({"num_args", "h_w"});
  Value* x = image_input(n, 0);
  Value* like = n.input_count() > 1 ? image_input(n, 1) : nullptr;
  const Shape kept =
      like != nullptr ? part_of(b.shape(like), 2, 4) : shape_of(n.tuple("h_w", 2, 1, std::nullopt));
  Ints offset = n.tuple("offset", 2, 0, 0);
  const bool centered = n.flag("center_crop");
  if (centered) offset = {0, 0};
  for (const int axis : {0, 1}) {
    require(less(b.dim(x, axis + 2), kept[axis] + offset[axis]) != Truth::kYes,
            "it cannot cut {} at offset {} from its input {}", to_string(kept), to_string(offset),
            to_string(b.shape(x)));
  }
  if (kept == part_of(b.shape(x), 2, 4)) return x;

  Value* size = like != nullptr ? Term(b, like).sizes(2, 4) : b.ints(*constant_sizes(kept));
  Value* start = b.ints(offset);
  if (centered) start = folded(b, b.op("Div", {b.op("Sub", {Term(b, x).sizes(2, 4), size}), b.integer(2)}));
  Value* end = centered || offset != Ints{0, 0} ? folded(b, b.op("Add", {start, size})) : size;
  return b.op("Slice", {x, start, end, b.ints({2, 3})});
}

Value* repeat_pixels(Builder& b, Value* x, Value* scales, Value* sizes) {
  return b.op("Resize", {x, nullptr, scales, sizes},
              {{"mode", std::string("nearest")},
               {"coordinate_transformation_mode", std::string("asymmetric")},
               {"nearest_mode", std::string("floor")}});
}

Value* enlarged_like(Builder& b, Value* x, Value* like) {
  const Dim factor = floor_div(b.dim(like, 2), b.dim(x, 2));
  for (const int axis : {2, 3}) {
    require(equal(b.dim(x, axis) * factor, b.dim(like, axis)) != Truth::kNo,
            "no whole factor takes its input {} to the size of {}", to_string(b.shape(x)),
            to_string(b.shape(like)));
  }
  if (factor == 1) return x;
  Value* sizes = b.op("Concat", {Term(b, x).sizes(0, 2), Term(b, like).sizes(2, 4)}, {{"axis", 0}});
  return repeat_pixels(b, x, nullptr, folded(b, sizes));
}

// The first input is scaled up, and the others are enlarged to its new size.
Value* upsample_nearest(Builder& b, MxNode& n, int64_t scale) {
  n.ignore({"num_filter"});
  const bool add = n.choice("multi_input_mode", {"concat", "sum"}, "concat") == "sum";
  const auto factor = static_cast<float>(scale);
  Values maps = {image_input(n, 0)};
  if (scale > 1)
    maps[0] = repeat_pixels(b, maps[0], b.constant(Tensor::vector<float>({1, 1, factor, factor})), nullptr);
  for (size_t position = 1; position < n.input_count(); ++position) {
    maps.push_back(enlarged_like(b, image_input(n, position), maps[0]));
    if (add) unify(b.shape(maps[0]), b.shape(maps.back()), "the shapes of its enlarged inputs");
  }
  if (maps.size() == 1) return maps[0];
  return add ? b.op("Sum", maps) : b.op("Concat", maps, {{"axis", 1}});
}

// Despite its name, MXNet's bilinear mode is a depthwise deconvolution with a stored weight, which training
// may have changed.
Value* upsample_bilinear(Builder& b, MxNode& n, int64_t scale) {
  n.ignore({"multi_input_mode"});
  Value* x = image_input(n, 0);
  const int64_t channels = n.positive("num_filter");
  const int64_t kernel = 2 * scale - scale % 2;
  Value* weight = in_precision_of(b, n.weight(1, {channels, 1, kernel, kernel}), x);
  require_width(b.dim(x, 1), channels, "channels");
  return b.op("ConvTranspose", {x, weight},
              {{"kernel_shape", Ints(2, kernel)},
               {"strides", Ints(2, scale)},
               {"pads", Ints(4, scale / 2)},
               {"group", channels}});
}

bool is_bilinear(AttributeReader& n) {
  return n.choice("sample_type", {"nearest", "bilinear"}) == "bilinear";
}

Value* upsampling(Builder& b, MxNode& n) {
  n.ignore({"num_args", "workspace"});
  const int64_t scale = n.positive("scale");
  return is_bilinear(n) ? upsample_bilinear(b, n, scale) : upsample_nearest(b, n, scale);
}

Role upsampling_role(const SymbolNode& node, size_t position) {
  AttributeReader attributes(node);
  return is_bilinear(attributes) ? data_then_weights(node, position) : Role::kData;
}

// MXNet multiplies in float32 and truncates. An integer scale stays in int64, so that shape inference can
// follow a dynamic size.
Term scaled_size(Term size, double scale) {
  require(scale > 0 && scale <= INT16_MAX, "its scale is {}; it must lie in (0, {}]", scale, INT16_MAX);
  if (scale == std::floor(scale)) return size * scale;
  return (size.cast(DType::kFloat) * scale).cast(DType::kInt64);
}

Term resized_length(MxNode& n, Term x, int64_t axis) {
  const std::string_view mode = n.choice(
      "mode", {"size", "odd_scale", "like", "to_even_down", "to_even_up", "to_odd_down", "to_odd_up"},
      "size");
  const std::string name = axis == 2 ? "height" : "width";
  if (mode == "like") return Term(x.builder(), image_input(n, 1)).size(axis);
  if (mode == "size" && !n.has("scale_height")) return size_list(x.builder(), {n.positive(name, 1)});
  const Term size = x.size(axis);
  if (mode == "size") return scaled_size(size, n.real("scale_" + name));
  const Term even = size / 2 * 2;
  if (mode == "odd_scale") return scaled_size(even, n.real("scale_" + name)) + (size - even);
  if (mode == "to_even_down") return even;
  if (mode == "to_odd_up") return even + 1;
  const Term even_above = (size + 1) / 2 * 2;
  return mode == "to_even_up" ? even_above : even_above - 1;
}

Value* bilinear_resize(Builder& b, MxNode& n) {
  n.ignore({"height", "width", "scale_height", "scale_width"});  // each applies only in some modes
  const Term x(b, image_input(n, 0));
  const Term sizes = size_list(b, {x.sizes(0, 2), resized_length(n, x, 2), resized_length(n, x, 3)});
  const std::string coordinates = n.flag("align_corners", true) ? "align_corners" : "pytorch_half_pixel";
  return x.apply("Resize", {nullptr, nullptr, sizes},
                 {{"mode", std::string("linear")}, {"coordinate_transformation_mode", coordinates}});
}

// The weight of each pixel along an axis in the mean of each window, as [pixels, windows].
Term window_shares(Term x, int64_t axis, int64_t windows) {
  const Term length = x.size(axis).cast(DType::kFloat);
  const Term pixels = count_to(x.size(axis), DType::kFloat).unsqueeze({1}) * windows;
  const Term starts = count_to(size_list(x.builder(), {windows}), DType::kFloat) * length;
  const Term inside = both(pixels + windows > starts, pixels < starts + length).cast(DType::kFloat);
  return (inside / inside.reduce("ReduceSum", {0})).cast(x.dtype());
}

Value* adaptive_average(Builder& b, MxNode& n) {
  const Term x(b, image_input(n, 0));
  const Ints given = n.tuple("output_size", n.tuple("output_size").size() == 1 ? 1 : 2, 1, 1);
  const Ints size = {given.front(), given.back()};
  if (size == Ints{1, 1}) return x.apply("GlobalAveragePool");
  const std::optional<Ints> from = constant_sizes(part_of(x.shape(), 2, 4));
  if (from && (*from)[0] % size[0] == 0 && (*from)[1] % size[1] == 0) {
    const Ints window = {(*from)[0] / size[0], (*from)[1] / size[1]};
    return x.apply("AveragePool", {}, {{"kernel_shape", window}, {"strides", window}});
  }
  const Term narrowed = x.apply("MatMul", {window_shares(x, 3, size[1])});
  return window_shares(x, 2, size[0]).transpose({1, 0}).apply("MatMul", {narrowed});
}

}  // namespace

Translations resize_translations() {
  return {
      {"Crop", crop, expects_images},
      {"UpSampling", upsampling, expects_images, upsampling_role},
      {"_contrib_AdaptiveAvgPooling2D", adaptive_average, expects_images},
      {"_contrib_BilinearResize2D", bilinear_resize, expects_images},
  };
}

}  // namespace nnferry::mxnet
