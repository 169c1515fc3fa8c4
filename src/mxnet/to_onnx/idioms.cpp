#include "mxnet/to_onnx/idioms.h"

#include <algorithm>

#include "base/error.h"
#include "base/text.h"

namespace nnferry::mxnet {

Value* folded(Builder& b, Value* value) {
  return value->fact.constant ? b.constant(*value->fact.constant) : value;
}

Value* sizes_of(Builder& b, Value* x, int64_t first, int64_t last) {
  if (const std::optional<Ints> sizes = constant_sizes(part_of(b.shape(x), first, last)))
    return b.ints(*sizes);
  return b.op("Shape", {x}, {{"start", first}, {"end", last}});
}

Value* cast_to(Builder& b, Value* x, DType dtype) {
  return b.dtype(x) == dtype ? x : b.op("Cast", {x}, {{"to", static_cast<int>(dtype)}});
}

Value* in_precision_of(Builder& b, Value* weight, const Value* data) {
  return is_float(b.dtype(weight)) && is_float(b.dtype(data)) ? cast_to(b, weight, b.dtype(data)) : weight;
}

Value* transposed(Builder& b, Value* x, const Ints& order) {
  return order == iota(b.rank(x)) ? x : b.op("Transpose", {x}, {{"perm", order}});
}

Value* with_axes_swapped(Builder& b, Value* x, int64_t first, int64_t second) {
  Ints order = iota(b.rank(x));
  std::swap(order[normalize_axis(first, b.rank(x))], order[normalize_axis(second, b.rank(x))]);
  return transposed(b, x, order);
}

Value* flattened(Builder& b, Value* x) { return b.rank(x) == 2 ? x : b.op("Flatten", {x}); }

bool has_channels_last(AttributeReader& attributes) {
  return attributes.choice("layout", {"NCW", "NCHW", "NCDHW", "NWC", "NHWC", "NDHWC"}, "").ends_with('C');
}

Value* to_channels_first(Builder& b, Value* x) {
  return transposed(b, x, joined({0, b.rank(x) - 1}, iota(b.rank(x) - 2, 1)));
}

Value* to_channels_last(Builder& b, Value* x) {
  return transposed(b, x, joined(joined({0}, iota(b.rank(x) - 2, 2)), {1}));
}

Ints read_kernel(AttributeReader& attributes) {
  const int64_t count = std::clamp<int64_t>(std::ssize(attributes.tuple("kernel")), 1, 3);
  return attributes.tuple("kernel", count, 1, std::nullopt);
}

Ints joined(Ints front, const Ints& back) {
  front.insert(front.end(), back.begin(), back.end());
  return front;
}

void require_rank(const Value* x, int64_t rank) {
  require(Builder::rank(x) == rank, "it needs an input of rank {}, but gets {}", rank,
          to_string(Builder::shape(x)));
}

void require_width(const Dim& found, const Dim& expected, std::string_view noun) {
  require(equal(found, expected) != Truth::kNo, "its weights are for {} {}, but its input has {}",
          printable(expected.text()), noun, printable(found.text()));
}

}  // namespace nnferry::mxnet
