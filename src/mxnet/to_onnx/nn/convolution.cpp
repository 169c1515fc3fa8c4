#include <algorithm>

#include "mxnet/to_onnx/shared/axes.h"
#include "mxnet/to_onnx/shared/shape_checks.h"
#include "mxnet/to_onnx/shared/values.h"
#include "mxnet/to_onnx/shared/window.h"
#include "mxnet/to_onnx/translation.h"
#include "rewrite/term.h"

namespace nnferry::mxnet {
namespace {

// The attributes that Convolution and Deconvolution share.
struct Filter {
  Ints kernel;
  Ints stride;
  Ints dilate;
  Ints pad;
  int64_t count;
  int64_t groups;
  bool channels_last;

  static Filter read(AttributeReader& n) {
    n.ignore({"workspace", "cudnn_tune", "cudnn_off"});
    const Ints kernel = read_kernel(n);
    const int64_t axes = std::ssize(kernel);
    const Filter filter = {.kernel = kernel,
                           .stride = n.tuple("stride", axes, 1, 1),
                           .dilate = n.tuple("dilate", axes, 1, 1),
                           .pad = n.tuple("pad", axes, 0, 0),
                           .count = n.positive("num_filter"),
                           .groups = n.positive("num_group", 1),
                           .channels_last = has_channels_last(n)};
    require(filter.count % filter.groups == 0, "num_filter is {}; it must be a multiple of num_group, {}",
            filter.count, filter.groups);
    return filter;
  }

  int64_t rank() const { return std::ssize(kernel) + 2; }
  int64_t channel_axis() const { return channels_last ? rank() - 1 : 1; }
  int64_t first_spatial_axis() const { return channels_last ? 1 : 2; }
  int64_t span(size_t axis) const { return dilate[axis] * (kernel[axis] - 1) + 1; }

  // Data and weights share the layout.
  Shape laid_out(const Dim& first, const Dim& channels, const Shape& spatial) const {
    Shape shape = concatenate({first}, spatial);
    shape.insert(shape.begin() + channel_axis(), channels);
    return shape;
  }

  Fact data_for(const Fact& weight, const Dim& channels) const {
    return Fact::tensor(weight.dtype, laid_out(Dim::unknown(), channels, unknown_shape(rank() - 2)));
  }

  Value* apply(Builder& b, const char* op_type, Value* x, Value* weight, Value* bias,
               Attributes attributes = {}) const {
    attributes.insert(attributes.end(), {{"kernel_shape", kernel},
                                         {"strides", stride},
                                         {"dilations", dilate},
                                         {"pads", joined(pad, pad)},
                                         {"group", groups}});
    weight = in_precision_of(b, weight, x);
    if (bias != nullptr) bias = in_precision_of(b, bias, x);
    if (!channels_last) return b.op(op_type, {x, weight, bias}, attributes);
    const Values inputs = {to_channels_first(b, x), to_channels_first(b, weight), bias};
    return to_channels_last(b, b.op(op_type, inputs, attributes));
  }
};

Value* convolution(Builder& b, MxNode& n) {
  const Filter f = Filter::read(n);
  Value* x = n.input(0);
  Value* weight = n.weight(1, f.laid_out(f.count, Dim::unknown(), shape_of(f.kernel)));
  Value* bias = n.flag("no_bias") ? nullptr : n.weight(2, {f.count});
  require_rank(x, f.rank());
  require_width(b.dim(x, f.channel_axis()), b.dim(weight, f.channel_axis()) * f.groups, "channels");
  for (size_t axis = 0; axis < f.kernel.size(); ++axis) {
    const Dim size = b.shape(x)[axis + f.first_spatial_axis()];
    require(less(size + 2 * f.pad[axis], f.span(axis)) != Truth::kYes,
            "kernel {} is larger than its input {}", to_string(f.kernel), to_string(b.shape(x)));
  }
  return f.apply(b, "Conv", x, weight, bias);
}

Fact convolution_expects(BackwardQuery& node) {
  const Filter f = Filter::read(node.attributes);
  const bool has_weight = node.weight.rank() == f.rank();
  return f.data_for(node.weight,
                    has_weight ? (*node.weight.shape)[f.channel_axis()] * f.groups : Dim::unknown());
}

// `target_shape` replaces `pad` and `adj` by those that give the output that size.
void fit_to_target(const Ints& target, const Shape& input, Filter& f, Ints& adjust) {
  for (size_t axis = 0; axis < target.size(); ++axis) {
    const int64_t size = input[axis + f.first_spatial_axis()].constant().value();
    const int64_t excess =
        checked_add(checked_multiply(f.stride[axis], size - 1), f.span(axis)) - target[axis];
    require(excess >= 0, "its input {} is too small for target_shape {}", to_string(input),
            to_string(target));
    f.pad[axis] = (excess + 1) / 2;
    adjust[axis] = excess % 2;
  }
}

// `target_shape` for dynamic sizes: crops the center of an output that was computed without padding.
Value* cut_to_target(Term whole, const Ints& target, const Filter& f) {
  Builder& b = whole.builder();
  const int64_t first = f.first_spatial_axis();
  const Term size(b, b.ints(target));
  const Term start = (whole.sizes(first, first + std::ssize(target)) - size + 1) / 2;
  const Term middle = whole.apply("Slice", {start, start + size, b.ints(iota(std::ssize(target), first))});
  // The Reshape makes the sizes known to inference, and fails at run time if the input is too small.
  return middle.reshape({whole.sizes(0, first), size, whole.sizes(first + std::ssize(target), f.rank())});
}

Value* deconvolution(Builder& b, MxNode& n) {
  Filter f = Filter::read(n);
  Value* x = n.input(0);
  Value* weight = n.weight(1, f.laid_out(Dim::unknown(), f.count / f.groups, shape_of(f.kernel)));
  Value* bias = n.flag("no_bias", true) ? nullptr : n.weight(2, {f.count});
  require_rank(x, f.rank());
  require_width(b.dim(x, f.channel_axis()), b.dim(weight, 0), "channels");

  Ints adjust = n.tuple("adj", f.rank() - 2, 0, 0);
  const Ints target = n.tuple("target_shape", f.rank() - 2, 0, 0);
  if (std::ranges::max(target) > 0) {
    const int64_t first = f.first_spatial_axis();
    if (!constant_sizes(part_of(b.shape(x), first, first + std::ssize(target)))) {
      std::ranges::fill(f.pad, 0);
      return cut_to_target(Term(b, f.apply(b, "ConvTranspose", x, weight, bias)), target, f);
    }
    fit_to_target(target, b.shape(x), f, adjust);
  }
  return f.apply(b, "ConvTranspose", x, weight, bias, {{"output_padding", adjust}});
}

Fact deconvolution_expects(BackwardQuery& node) {
  const Filter f = Filter::read(node.attributes);
  return f.data_for(node.weight,
                    node.weight.rank() == f.rank() ? node.weight.shape->front() : Dim::unknown());
}

}  // namespace

Translations convolution_translations() {
  return {
      {"Convolution", convolution, convolution_expects, data_then_weights},
      {"Deconvolution", deconvolution, deconvolution_expects, data_then_weights},
  };
}

}  // namespace nnferry::mxnet
