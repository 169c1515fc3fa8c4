#include "mxnet/to_onnx/shared/axes.h"

#include <algorithm>
#include <utility>

namespace nnferry::mxnet {

Term with_axes_swapped(Term x, int64_t first, int64_t second) {
  Ints order = iota(x.rank());
  std::swap(order[normalize_axis(first, x.rank())], order[normalize_axis(second, x.rank())]);
  return x.transpose(order);
}

Value* flattened(Builder& b, Value* x) { return b.rank(x) == 2 ? x : b.op("Flatten", {x}); }

bool has_channels_last(AttributeReader& attributes) {
  return attributes.choice("layout", {"NCW", "NCHW", "NCDHW", "NWC", "NHWC", "NDHWC"}, "").ends_with('C');
}

Value* to_channels_first(Builder& b, Value* x) {
  return Term(b, x).transpose(joined({0, b.rank(x) - 1}, iota(b.rank(x) - 2, 1)));
}

Value* to_channels_last(Builder& b, Value* x) {
  return Term(b, x).transpose(joined(joined({0}, iota(b.rank(x) - 2, 2)), {1}));
}

Ints joined(Ints front, const Ints& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

Ints other_axes(const Ints& axes, int64_t rank) {
  Ints others = iota(rank);
  std::erase_if(others, [&](int64_t axis) { return std::ranges::count(axes, axis) > 0; });
  return others;
}

}  // namespace nnferry::mxnet
