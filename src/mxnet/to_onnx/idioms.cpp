#include "mxnet/to_onnx/idioms.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace nnferry::mxnet {

Value* folded(Builder& b, Value* value) {
  return value->fact.constant ? b.constant(*value->fact.constant) : value;
}

Term numbers(Term like, const std::vector<double>& values) {
  return {like.builder(), like.builder().constant(Tensor::vector(values).cast(like.dtype()))};
}

Term count_to(Term count, DType dtype) {
  Builder& b = count.builder();
  return Term(b, b.integer(0)).apply("Range", {count.squeeze({0}), b.integer(1)}).cast(dtype);
}

Value* in_precision_of(Builder& b, Value* weight, const Value* data) {
  if (!is_float(b.dtype(weight)) || !is_float(b.dtype(data))) return weight;
  return Term(b, weight).cast(b.dtype(data));
}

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

Ints read_kernel(AttributeReader& attributes) {
  const int64_t count = std::clamp<int64_t>(std::ssize(attributes.tuple("kernel")), 1, 3);
  return attributes.tuple("kernel", count, 1, std::nullopt);
}

Window Window::read(MxNode& n) {
  return {n.tuple("kernel", 2, 1, std::nullopt), n.tuple("stride", 2, 1, 1), n.tuple("dilate", 2, 1, 1),
          n.tuple("pad", 2, 0, 0)};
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

void require_rank(const Value* x, int64_t rank) {
  require(Builder::rank(x) == rank, "it needs an input of rank {}, but gets {}", rank,
          to_string(Builder::shape(x)));
}

void require_least_rank(const Value* x, int64_t rank) {
  require(Builder::rank(x) >= rank, "it needs an input of rank {} or more, but gets {}", rank,
          to_string(Builder::shape(x)));
}

void require_width(const Dim& found, const Dim& expected, std::string_view noun) {
  require(equal(found, expected) != Truth::kNo, "its weights are for {} {}, but its input has {}",
          printable(expected.text()), noun, printable(found.text()));
}

}  // namespace nnferry::mxnet
