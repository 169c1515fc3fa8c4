// Operators that take images apart into patches, put them together, or compare them.

#include "mxnet/to_onnx/shared/axes.h"
#include "mxnet/to_onnx/shared/values.h"
#include "mxnet/to_onnx/shared/window.h"
#include "mxnet/to_onnx/translation.h"

namespace nnferry::mxnet {
namespace {

Term zero_padded(Term x, const Ints& pad) {
  if (pad == Ints(pad.size(), 0)) return x;
  const Ints side = joined({0, 0}, pad);
  return x.apply("Pad", {x.builder().ints(joined(side, side))});
}

Term multiples(Term count, int64_t step) { return count_to(count, DType::kInt64) * step; }

Value* im2col(Builder& b, MxNode& n) {
  const Window p = Window::read(n);
  const Term x = zero_padded(shaped_input(b, n, 0, unknown_shape(4)), p.pad);
  // The pixel under each tap of each patch, as [taps, patches], over the axes so far.
  Term pixels = size_list(b, {0}).unsqueeze({0});
  for (int64_t axis = 0; axis < 2; ++axis) {
    const int64_t span = p.span(axis);
    require(less(x.dim(axis + 2), span) != Truth::kYes, "kernel {} is larger than its padded input {}",
            to_string(p.kernel), to_string(x.shape()));
    const Term size = x.size(axis + 2);
    const Term count = (size - span) / p.stride[axis] + 1;
    const Term taps = multiples(size_list(b, {p.kernel[axis]}), p.dilate[axis]).unsqueeze({1, 2});
    const Term finer = pixels.unsqueeze({1, 3}) * size + (taps + multiples(count, p.stride[axis]));
    pixels = finer.reshape({pixels.size(0) * p.kernel[axis], -1});
  }
  return x.reshape({0, 0, -1}).gather(2, pixels).reshape({0, x.size(1) * pixels.size(0), -1});
}

Value* col2im(Builder& b, MxNode& n) {
  const Window p = Window::read(n);
  const Ints size = n.tuple("output_size", 2, 1, std::nullopt);
  return shaped_input(b, n, 0, unknown_shape(3))
      .apply("Col2Im", {b.ints(size), b.ints(p.kernel)},
             {{"strides", p.stride}, {"dilations", p.dilate}, {"pads", joined(p.pad, p.pad)}});
}

// One channel for each displacement of the second image. All those of one row are computed together.
Value* correlation(Builder& b, MxNode& n) {
  constexpr int64_t kMaxDisplacement = 1024;
  const int64_t kernel = n.positive("kernel_size", 1);
  const int64_t reach = n.integer("max_displacement", 1);
  require(kernel % 2 == 1, "kernel_size is {}; it must be odd", kernel);
  require(reach >= 0 && reach <= kMaxDisplacement, "max_displacement is {}; it must lie in [0, {}]", reach,
          kMaxDisplacement);
  const int64_t step = n.positive("stride2", 1);
  const bool multiplies = n.flag("is_multiply", true);
  const Ints pad(2, n.integer("pad_size", 0));
  const Term first = shaped_input(b, n, 0, unknown_shape(4));
  const Term second = zero_padded(shaped_input(b, n, 1, first.shape()), pad);

  const Term height = second.size(2) - 2 * reach;
  const Term width = second.size(3) - 2 * reach;
  const Term fixed =
      zero_padded(first, pad).slice(2, reach, height + reach).slice(3, reach, width + reach).unsqueeze({3});
  const Term shifts = multiples(size_list(b, {reach / step * 2 + 1}), step) + reach % step;
  const Term shifted = second.gather(3, shifts.unsqueeze({1}) + count_to(width, DType::kInt64));
  std::vector<Term> rows;
  for (int64_t top = reach % step; top <= 2 * reach; top = checked_add(top, step)) {
    const Term moved = shifted.slice(2, top, height + top);
    const Term likeness = multiplies ? fixed * moved : (fixed - moved).apply("Abs");
    rows.push_back(likeness.reduce("ReduceMean", {1}, false).transpose({0, 2, 1, 3}));
  }
  const int64_t stride = n.positive("stride1", 1);
  if (kernel == 1 && stride == 1) return concat(rows, 1);
  return concat(rows, 1).apply("AveragePool", {},
                               {{"kernel_shape", Ints(2, kernel)}, {"strides", Ints(2, stride)}});
}

}  // namespace

Translations patches_translations() {
  return {
      {"Correlation", correlation, expects_images},
      {"col2im", col2im},
      {"im2col", im2col, expects_images},
  };
}

}  // namespace nnferry::mxnet
