#include "ops/nn/convolve.h"

#include "base/budget.h"
#include "ops/math/multiply_matrices.h"
#include "ops/tensor/movement.h"

namespace nnferry {
namespace {

constexpr int64_t kPadding = -1;

// A block of consecutive windows, small enough that its im2col buffer stays in the cache.
class WindowBlock {
 public:
  explicit WindowBlock(const WindowAxes& axes)
      : axes_(axes),
        kernel_(sizes_of(axes, &WindowAxis::kernel)),
        outputs_(sizes_of(axes, &WindowAxis::output)),
        window_index_(axes.size()) {}

  // Moves to the first block, then to each following one; false after the last.
  bool next() {
    first_ += count_;
    count_ = std::min(kMaxWindows, element_count(outputs_) - first_);
    sources_.resize(affordable<int64_t>(checked_multiply(element_count(kernel_), count_)));
    Ints tap(axes_.size());
    for (int64_t window = 0; window < count_; ++window) {
      for (int64_t entry = window; entry < std::ssize(sources_); entry += count_) {
        sources_[entry] = source_under(tap);
        next_index(tap, kernel_);
      }
      next_index(window_index_, outputs_);
    }
    return count_ > 0;
  }

  int64_t first() const { return first_; }
  int64_t count() const { return count_; }
  // As [taps, windows]: the position within one channel that each tap covers, or kPadding.
  const Ints& sources() const { return sources_; }

 private:
  static constexpr int64_t kMaxWindows = 256;

  int64_t source_under(const Ints& tap) const {
    int64_t position = 0;
    for (size_t axis = 0; axis < axes_.size(); ++axis) {
      const int64_t coordinate = axes_[axis].source(window_index_[axis], tap[axis]);
      if (coordinate < 0 || coordinate >= axes_[axis].input) return kPadding;
      position = position * axes_[axis].input + coordinate;
    }
    return position;
  }

  const WindowAxes& axes_;
  Ints kernel_;
  Ints outputs_;
  Ints window_index_;
  int64_t first_ = 0;
  int64_t count_ = 0;
  Ints sources_;
};

// The sizes within one group of one image, named for the forward direction.
struct Group {
  Group(const Tensor& weights, const WindowAxes& axes, int64_t groups)
      : filters(weights.dim(0) / groups),
        channels(weights.dim(1)),
        terms(element_count(weights.shape(), 1, weights.rank())),
        pixels(element_count(sizes_of(axes, &WindowAxis::input))),
        windows(element_count(sizes_of(axes, &WindowAxis::output))) {}

  int64_t filters;
  int64_t channels;
  int64_t terms;  // the number of products in one output element: channels times taps
  int64_t pixels;
  int64_t windows;
};

// im2col: fills `columns`, of shape [channels, taps, windows], from the image.
template <class T>
void im2col(const T* image, const Group& group, const WindowBlock& block, T* columns) {
  for (int64_t channel = 0; channel < group.channels; ++channel, image += group.pixels) {
    for (const int64_t source : block.sources()) *columns++ = source == kPadding ? T{} : image[source];
  }
}

// col2im: adds each element of `columns` to the pixel that `im2col` would take it from.
template <class T>
void col2im(const T* columns, const Group& group, const WindowBlock& block, T* image) {
  for (int64_t channel = 0; channel < group.channels; ++channel, image += group.pixels) {
    for (const int64_t source : block.sources()) {
      if (source != kPadding) image[source] += *columns;
      ++columns;
    }
  }
}

// `y` holds the bias and receives the sums.
template <class T>
void add_forward(const Tensor& x, const Tensor& weights, const WindowAxes& axes, int64_t groups, T* y) {
  const Group group(weights, axes, groups);
  const Elements<T> images = x.as<T>();
  const Elements<T> filters = weights.as<T>();
  std::vector<T> columns;
  std::vector<T> sums;
  for (WindowBlock block(axes); block.next();) {
    columns.resize(affordable<T>(group.terms * block.count()));
    sums.resize(affordable<T>(group.filters * block.count()));
    for (int64_t part = 0; part < x.dim(0) * groups; ++part) {
      im2col(images.data() + part * group.channels * group.pixels, group, block, columns.data());
      multiply_matrices(&filters[part % groups * group.filters * group.terms], columns.data(), sums.data(),
                        group.filters, group.terms, block.count());
      for (int64_t filter = 0; filter < group.filters; ++filter) {
        T* row = y + (part * group.filters + filter) * group.windows + block.first();
        for (int64_t i = 0; i < block.count(); ++i) row[i] += sums[filter * block.count() + i];
      }
    }
  }
}

template <class T>
void add_backward(const Tensor& x, const Tensor& weights, const WindowAxes& axes, int64_t groups, T* y) {
  const Group group(weights, axes, groups);
  const Elements<T> responses = x.as<T>();
  const Elements<T> filters =
      transpose(weights.reshaped({groups, group.filters, group.terms}), {0, 2, 1}).as<T>();
  std::vector<T> rows;
  std::vector<T> columns;
  for (WindowBlock block(axes); block.next();) {
    rows.resize(affordable<T>(group.filters * block.count()));
    columns.resize(affordable<T>(group.terms * block.count()));
    for (int64_t part = 0; part < x.dim(0) * groups; ++part) {
      for (int64_t filter = 0; filter < group.filters; ++filter) {
        const T* row = &responses[(part * group.filters + filter) * group.windows + block.first()];
        std::copy_n(row, block.count(), &rows[filter * block.count()]);
      }
      multiply_matrices(&filters[part % groups * group.terms * group.filters], rows.data(), columns.data(),
                        group.terms, group.filters, block.count());
      col2im(columns.data(), group, block, y + part * group.channels * group.pixels);
    }
  }
}

template <class T>
std::vector<T> filled_with_bias(const Ints& shape, const Tensor* bias) {
  std::vector<T> y(affordable<T>(element_count(shape)));
  if (bias == nullptr || y.empty()) return y;
  const Elements<T> biases = bias->as<T>();
  const int64_t pixels = element_count(shape, 2, std::ssize(shape));
  for (int64_t plane = 0; plane < shape[0] * shape[1]; ++plane) {
    std::fill_n(&y[plane * pixels], pixels, biases[plane % shape[1]]);
  }
  return y;
}

Ints image_shape(int64_t batch, int64_t channels, Ints sizes) {
  sizes.insert(sizes.begin(), {batch, channels});
  return sizes;
}

}  // namespace

Tensor convolve(const Tensor& x, const Tensor& weights, const Tensor* bias, const WindowAxes& axes,
                int64_t groups) {
  const Ints shape = image_shape(x.dim(0), weights.dim(0), sizes_of(axes, &WindowAxis::output));
  return with_product_type(x.dtype(), [&]<class T>(T) {
    std::vector<T> y = filled_with_bias<T>(shape, bias);
    if (!y.empty() && weights.size() > 0) add_forward(x, weights, axes, groups, y.data());
    return Tensor::of(shape, std::move(y));
  });
}

Tensor convolve_transposed(const Tensor& x, const Tensor& weights, const Tensor* bias, const WindowAxes& axes,
                           int64_t groups) {
  const Ints shape = image_shape(x.dim(0), weights.dim(1) * groups, sizes_of(axes, &WindowAxis::input));
  return with_product_type(x.dtype(), [&]<class T>(T) {
    std::vector<T> y = filled_with_bias<T>(shape, bias);
    if (!y.empty() && weights.size() > 0) add_backward(x, weights, axes, groups, y.data());
    return Tensor::of(shape, std::move(y));
  });
}

}  // namespace nnferry
