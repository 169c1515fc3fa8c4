// Image operators that were removed from ONNX, but still appear in models converted from Core ML.
#include <algorithm>

#include "ops/core/operator.h"
#include "ops/nn/bias.h"
#include "ops/tensor/movement.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

// scale * x + bias[channel]
struct ImageScaler {
  double scale;
  std::vector<double> biases;

  static ImageScaler read(const Operands& op) { return {op.real("scale"), op.reals("bias")}; }

  void infer(Infer& c) const {
    const Shape& image = c.shape(0, 4);
    c.set_shape(0, image);
    if (!biases.empty())
      unify(image[1], std::ssize(biases), "the number of channels and the length of 'bias'");
  }

  void eval(Eval& c) const {
    const Tensor y = scaled(c.input(0), scale);
    c.set(0, biases.empty() ? y : with_bias(y, Tensor::of({std::ssize(biases), 1, 1}, biases)));
  }
};

struct Crop {
  enum Side : size_t { kLeft, kTop, kRight, kBottom };

  Ints border;
  Ints size;  // height and width; if given, the right and bottom borders are ignored

  static Crop read(const Operands& op) { return {op.integers("border"), op.integers("scale")}; }

  void infer(Infer& c) const {
    require(border.size() == 4 && std::ranges::min(border) >= 0,
            "'border' is {}; it must hold the left, top, right and bottom widths", to_string(border));
    require(size.empty() || size.size() == 2, "'scale' is {}; it must hold a height and a width",
            to_string(size));
    const Shape& image = c.shape(0, 4);
    const Dim height = size.empty() ? image[2] - border[kTop] - border[kBottom] : size[0];
    const Dim width = size.empty() ? image[3] - border[kLeft] - border[kRight] : size[1];
    c.set_shape(0, {image[0], image[1], height, width});
    require(less(image[2] - border[kTop], height) != Truth::kYes &&
                less(image[3] - border[kLeft], width) != Truth::kYes,
            "'scale' {} reaches outside an image of shape {}", to_string(size), to_string(image));
  }

  void eval(Eval& c) const {
    const Ints shape = c.output_shape(0);
    c.set(0, narrow(narrow(c.input(0), 2, border[kTop], shape[2]), 3, border[kLeft], shape[3]));
  }
};

constexpr Operator kLegacyImageOperators[] = {
    define<ImageScaler::read>("ImageScaler", batch_first<0>),
    define<Crop::read>("Crop", batch_first<0>),
};

}  // namespace

Operators legacy_image_operators() { return kLegacyImageOperators; }

}  // namespace nnferry
