#include "ops/training/derivatives.h"

#include <string_view>
#include <utility>

#include "base/budget.h"
#include "ops/math/matrix.h"
#include "ops/tensor/movement.h"
#include "ops/traits/query.h"

namespace nnferry {
namespace {

// The derivative of an output element y with respect to an element x of the input at `position`. `other` is
// the matching element of the other input.
struct Derivative {
  std::string_view op;
  size_t position;
  double (*at)(double x, double other, double y);
};

constexpr Derivative kDerivatives[] = {
    {"Add", 0, [](double, double, double) { return 1.0; }},
    {"Add", 1, [](double, double, double) { return 1.0; }},
    {"Sub", 0, [](double, double, double) { return 1.0; }},
    {"Sub", 1, [](double, double, double) { return -1.0; }},
    {"Mul", 0, [](double, double other, double) { return other; }},
    {"Mul", 1, [](double, double other, double) { return other; }},
    {"Div", 0, [](double, double other, double) { return 1 / other; }},
    {"Div", 1, [](double x, double, double y) { return -y / x; }},
    {"Neg", 0, [](double, double, double) { return -1.0; }},
    {"Exp", 0, [](double, double, double y) { return y; }},
    {"Log", 0, [](double x, double, double) { return 1 / x; }},
    {"Sqrt", 0, [](double, double, double y) { return 0.5 / y; }},
    {"Relu", 0, [](double x, double, double) { return x > 0 ? 1.0 : 0.0; }},
    {"Sigmoid", 0, [](double, double, double y) { return y * (1 - y); }},
    {"Tanh", 0, [](double, double, double y) { return 1 - y * y; }},
};

// The gradient of a broadcast from `shape`: sums over the broadcast axes.
Tensor summed_to(const Tensor& gradient, const Ints& shape) {
  std::vector<double> sums(affordable<double>(element_count(shape)));
  const Ints sources = broadcast_to(Tensor::of(shape, iota(std::ssize(sums))), gradient.shape()).ints();
  const Elements<double> terms = gradient.as<double>();
  for (size_t i = 0; i < terms.size(); ++i) sums[sources[i]] += terms[i];
  return Tensor::of(shape, std::move(sums));
}

Tensor elementwise_gradient(const Derivative& derivative, std::span<const Datum> inputs, const Tensor& output,
                            const Tensor& output_gradient) {
  const Tensor& input = inputs[derivative.position].tensor();
  const Tensor& other = inputs[inputs.size() - 1 - derivative.position].tensor();
  const Elements<double> xs = broadcast_to(input, output.shape()).as<double>();
  const Elements<double> others = broadcast_to(other, output.shape()).as<double>();
  const Elements<double> ys = output.as<double>();
  std::vector<double> gradient = output_gradient.as<double>().copy();
  for (size_t i = 0; i < gradient.size(); ++i) gradient[i] *= derivative.at(xs[i], others[i], ys[i]);
  return summed_to(Tensor::of(output.shape(), std::move(gradient)), input.shape());
}

Tensor product_gradient(std::span<const Datum> inputs, const Tensor& output_gradient, size_t position) {
  const Tensor& input = inputs[position].tensor();
  const Tensor other = inputs[1 - position].tensor().cast(DType::kDouble);
  if (input.rank() < 2 || other.rank() < 2) unsupported("nnferry cannot differentiate a product of vectors");
  Ints axes = iota(other.rank());
  std::swap(axes[axes.size() - 2], axes.back());
  const Tensor flipped = transpose(other, axes);
  return summed_to(
      position == 0 ? matrix_product(output_gradient, flipped) : matrix_product(flipped, output_gradient),
      input.shape());
}

Tensor reduction_gradient(const Tensor& input, const Tensor& output_gradient, bool is_mean) {
  if (output_gradient.size() > 1 && output_gradient.rank() != input.rank()) {
    unsupported("nnferry cannot differentiate a reduction that drops only some axes; set 'keepdims' to 1");
  }
  std::vector<double> gradient = broadcast_to(output_gradient, input.shape()).as<double>().copy();
  const double share = static_cast<double>(output_gradient.size()) / static_cast<double>(input.size());
  for (double& element : gradient) element *= is_mean ? share : 1;
  return Tensor::of(input.shape(), std::move(gradient));
}

}  // namespace

Tensor input_gradient(const Node& node, std::span<const Datum> inputs, const Tensor& output,
                      const Tensor& output_gradient, size_t position) {
  const Tensor& input = inputs[position].tensor();
  for (const Derivative& derivative : kDerivatives) {
    // An `axis` attribute means the legacy broadcasting of versions before 7, which is not handled.
    if (node.is(derivative.op) && derivative.position == position && node.attribute("axis") == nullptr) {
      return elementwise_gradient(derivative, inputs, output, output_gradient);
    }
  }
  if (node.is("Identity") || has_class(node, OpClass::kReshape))
    return output_gradient.reshaped(input.shape());
  if (node.is("MatMul")) return product_gradient(inputs, output_gradient, position);
  if (node.is("ReduceSum") || node.is("ReduceMean")) {
    return reduction_gradient(input, output_gradient, node.is("ReduceMean"));
  }
  unsupported("nnferry cannot differentiate this operator");
}

}  // namespace nnferry
