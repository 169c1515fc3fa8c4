#include <algorithm>

#include "opset/rules.h"
#include "opset/shared/sliding_window.h"

namespace nnferry::opset {
namespace {

// Conv-1 says that SAME padding keeps the input size even with strides, which runtimes ignore: they treat it
// like Conv-11. Explicit pads remove the doubt, but need fixed sizes; otherwise the node stays as it is.
void state_strided_padding(Rewrite& r) {
  const Term x = r.input(0);
  if (!r.text("auto_pad").starts_with("SAME") || !x.fact().shape) return;
  const Ints strides = r.integers("strides");
  if (strides == Ints(strides.size(), 1) || !constant_sizes(part_of(x.shape(), 2, x.rank()))) return;
  SlidingWindow window(r);
  window.resolve_same(x);
  r.drop("auto_pad");
  r.set({"pads", window.pads});
}

// ConvTranspose-1 contradicts itself on which side gets the odd pad, so the pads are made explicit.
void state_transposed_padding(Rewrite& r) {
  const Ints stated = r.integers("output_shape");
  if (stated.empty() && !r.text("auto_pad").starts_with("SAME")) return;
  SlidingWindow window(r);
  require(stated.empty() || std::ssize(stated) >= window.rank(), "'output_shape' has too few values");
  Ints growth = per_axis(r, "output_padding", window.rank(), 0);
  for (int64_t axis = 0; axis < window.rank(); ++axis) {
    int64_t crop = window.extent(axis) + growth[axis] - window.strides[axis];
    if (!stated.empty())
      crop += r.input(0).fixed_size(axis + 2) * window.strides[axis] - stated.end()[axis - window.rank()];
    window.split_padding(axis, std::max<int64_t>(crop, 0));
    growth[axis] += std::max<int64_t>(-crop, 0);
  }
  r.drop("auto_pad");
  r.drop("output_shape");
  r.set({"pads", window.pads});
  r.set({"output_padding", growth});
}

constexpr Step kConvolutionSteps[] = {
    {"CausalConvWithState", 29, nullptr, [](Rewrite& r) { r.drop_default("dilation"); }},
    {"Conv", 11, nullptr, state_strided_padding},
    {"ConvTranspose", 11, nullptr, state_transposed_padding},
};

}  // namespace

Steps convolution_steps() { return kConvolutionSteps; }

}  // namespace nnferry::opset
