#include "ops/nn/conv.h"

#include "ops/core/operator.h"
#include "ops/nn/convolve.h"
#include "ops/traits/axes.h"
#include "ops/traits/cost.h"

namespace nnferry {
namespace {

Ints read_kernel(const Operands& op, size_t weights) {
  Ints stated = op.integers("kernel_shape");
  if (!stated.empty() && !op.input(weights).shape) return stated;
  const Shape& shape = op.shape(weights);
  if (shape.size() < 3) fail("weights of shape {} have no spatial axis", to_string(shape));
  Shape kernel = part_of(shape, 2, std::ssize(shape));
  if (!stated.empty()) kernel = unify(shape_of(stated), kernel, "'kernel_shape' and the weights' kernel");
  const std::optional<Ints> sizes = constant_sizes(kernel);
  if (!sizes) throw NotKnown{};
  return *sizes;
}

void require_whole_groups(const Dim& channels, int64_t groups) {
  const int64_t count = channels.constant().value_or(0);
  require(count % groups == 0, "{} channels do not divide into {} groups", count, groups);
}

// The number of output channels. The bias's length may be known where the weights' shape is not.
Dim unify_with_bias(const Dim& channels, const Operands& op, size_t bias) {
  if (!op.has_input(bias) || !op.input(bias).shape) return channels;
  return unify(channels, op.shape(bias, 1)[0], "the output channels and the bias's length");
}

const Tensor* bias_of(const Eval& c) { return c.has_input(2) ? &c.input(2) : nullptr; }

Dim conv_transpose_cost(const Operands& op) {
  return product(op.shape(0)) * count_without_first(op.shape(1));
}

constexpr Operator kConvOperators[] = {
    define<Conv::read>("Conv", OpClass::kConvolution, batch_first<0>, convolution_cost<1>),
    define<ConvTranspose::read>("ConvTranspose", batch_first<0>, conv_transpose_cost),
};

}  // namespace

Conv Conv::read_with_weights_at(const Operands& op, size_t weights) {
  const int64_t groups = op.integer("group");
  require(groups > 0, "'group' is {}; it must be positive", groups);
  return {Window::read(op, read_kernel(op, weights)), groups};
}

Shape Conv::output_shape(const Operands& op, size_t x, size_t weights, size_t bias) const {
  const Shape input = window.input_shape(op, x);
  const Shape filters = window.input_shape(op, weights);
  require_whole_groups(input[1], groups);
  require_whole_groups(filters[0], groups);
  if (equal(floor_div(input[1], groups), filters[1]) == Truth::kNo) {
    fail("the channels of input {} do not fit weights {} with 'group' {}", to_string(input),
         to_string(filters), groups);
  }
  return window.output_shape(input, unify_with_bias(filters[0], op, bias));
}

void Conv::eval(Eval& c) const {
  const Tensor& x = c.input(0);
  c.set(0, convolve(x, c.input(1), bias_of(c), window.over(x.shape()), groups));
}

ConvTranspose ConvTranspose::read(const Operands& op) {
  const Conv forward = Conv::read(op);
  const int64_t axes = forward.window.spatial_rank();
  Ints sizes = op.integers("output_shape");
  // Some exporters include the batch and the channels.
  if (std::ssize(sizes) == axes + 2) sizes.erase(sizes.begin(), sizes.begin() + 2);
  if (!sizes.empty() && std::ssize(sizes) != axes) {
    fail("'output_shape' is {}; it needs {} values", to_string(sizes), axes);
  }
  return {forward, read_per_axis(op, "output_padding", axes, 0), sizes};
}

Dim ConvTranspose::uncropped_size(int64_t axis, const Dim& input) const {
  return (input - 1) * forward.window.strides[axis] + forward.window.extent(axis) + output_padding[axis];
}

Dim ConvTranspose::output_size(int64_t axis, const Dim& input) const {
  const Window& window = forward.window;
  if (!output_sizes.empty()) return output_sizes[axis];
  if (window.pads_to_same()) return input * window.strides[axis];
  return uncropped_size(axis, input) - window.pads[axis] - window.pads[window.spatial_rank() + axis];
}

WindowAxis ConvTranspose::forward_axis(int64_t axis, int64_t input, int64_t output) const {
  const Window& window = forward.window;
  const std::optional<int64_t> uncropped = uncropped_size(axis, input).constant();
  require(uncropped.has_value(), "size {} is too large for stride {}", input, window.strides[axis]);
  // If the requested output is larger than the windows cover, the excess goes at the end.
  const int64_t total = std::max<int64_t>(*uncropped - output, 0);
  int64_t begin = window.pads[axis];
  if (!output_sizes.empty() || window.pads_to_same()) {
    // The specification of version 1 contradicts itself on which side gets the odd pad. ONNX Runtime treats
    // it like the later versions.
    begin = window.auto_pad == AutoPad::kSameUpper ? total / 2 : total - total / 2;
  }
  return {output, input,        window.kernel[axis], window.strides[axis], window.dilations[axis],
          begin,  total - begin};
}

void ConvTranspose::infer(Infer& c) const {
  const Shape x = forward.window.input_shape(c, 0);
  const Shape weights = forward.window.input_shape(c, 1);
  require_whole_groups(unify(x[1], weights[0], "the channels of the input and the weights"), forward.groups);
  Shape y = {x[0], unify_with_bias(weights[1] * forward.groups, c, 2)};
  for (int64_t axis = 0; axis < forward.window.spatial_rank(); ++axis)
    y.push_back(output_size(axis, x[axis + 2]));
  c.set_shape(0, y);
}

void ConvTranspose::eval(Eval& c) const {
  const Tensor& x = c.input(0);
  const Ints y = c.output_shape(0);
  WindowAxes axes;
  for (int64_t axis = 2; axis < x.rank(); ++axis)
    axes.push_back(forward_axis(axis - 2, x.dim(axis), y[axis]));
  c.set(0, convolve_transposed(x, c.input(1), bias_of(c), axes, forward.groups));
}

Operators conv_operators() { return kConvOperators; }

}  // namespace nnferry
