#include <optional>
#include <vector>

#include "base/budget.h"
#include "ops/core/operator.h"
#include "ops/math/multiply_matrices.h"
#include "ops/nn/window.h"
#include "ops/traits/axes.h"

namespace nnferry {
namespace {

// Adds [planes, taps, windows] into [planes, pixels]; what falls on the padding is dropped.
template <class T>
void add_columns(const T* columns, int64_t planes, const WindowAxes& axes, T* images) {
  const Ints kernel = sizes_of(axes, &WindowAxis::kernel);
  const Ints window_counts = sizes_of(axes, &WindowAxis::output);
  const int64_t taps = element_count(kernel);
  const int64_t windows = element_count(window_counts);
  Ints tap(axes.size());
  Ints window_index(axes.size());
  for (int64_t row = 0; row < planes * taps; ++row, next_index(tap, kernel)) {
    for (int64_t window = 0; window < windows; ++window, ++columns, next_index(window_index, window_counts)) {
      int64_t pixel = row / taps;
      bool inside = true;
      for (size_t i = 0; inside && i < axes.size(); ++i) {
        const int64_t coordinate = axes[i].source(window_index[i], tap[i]);
        inside = coordinate >= 0 && coordinate < axes[i].input;
        if (inside) pixel = pixel * axes[i].input + coordinate;
      }
      if (inside) images[pixel] = multiply_add<T>(1, *columns, images[pixel]);
    }
  }
}

struct Col2Im {
  std::optional<Window> window;  // absent if `block_shape` is only known at run time

  static Col2Im read(const Operands& op) {
    if (op.run_time("block_shape")) return {};
    return {Window::read(op, op.integers("block_shape"))};
  }

  void infer(Infer& c) const {
    const Shape columns = c.shape_or_unknown(0, 3);
    Shape image = {columns[0], Dim::unknown()};
    for (const Dim& size : c.dims("image_shape")) image.push_back(size);
    if (window) {
      const int64_t taps = element_count(window->kernel);
      require(columns[1].constant().value_or(0) % taps == 0, "{} rows do not divide into blocks of {}",
              columns[1].text(), taps);
      image[1] = floor_div(columns[1], taps);
      const Shape window_counts = window->output_shape(image, 1);
      Dim blocks = 1;
      for (size_t axis = 2; axis < window_counts.size(); ++axis) blocks = blocks * window_counts[axis];
      unify(columns[2], blocks, "the number of columns and that of the image's blocks");
    }
    c.set_shape(0, image);
  }

  void eval(Eval& c) const {
    const Ints shape = c.output_shape(0);
    with_wide_type(c.input(0).dtype(), [&]<class T>(T) {
      std::vector<T> images(affordable<T>(element_count(shape)));
      if (c.input(0).size() > 0) {
        add_columns(c.input(0).as<T>().data(), shape[0] * shape[1], window->over(shape), images.data());
      }
      c.set(0, std::move(images));
    });
  }
};

constexpr Operator kCol2imOperators[] = {
    define<Col2Im::read>("Col2Im", batch_first<0>),
};

}  // namespace

Operators col2im_operators() { return kCol2imOperators; }

}  // namespace nnferry
