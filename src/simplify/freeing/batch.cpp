#include "simplify/freeing/batch.h"

#include "base/codes.h"
#include "base/error.h"

namespace nnferry::simplify {

Ints Batch::axes_of(const Value* value) const {
  const Shape shape = value->fact.shape.value_or(Shape{});
  Ints axes;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (mentions(shape[axis], name)) axes.push_back(axis);
  }
  return axes;
}

bool Batch::has_added_axis(const Value* value) const {
  return is_placed(value) && old_shapes.contains(value) &&
         value->fact.shape->size() > old_shapes.at(value).size();
}

Dim Batch::old_span_of(const Value* value) const {
  return span_of(value).substitute([&](const std::string& symbol) {
    return symbol == name ? std::optional<Dim>(old_size) : std::nullopt;
  });
}

Value* Batch::among_ones(Builder& builder, int64_t position, int64_t length) const {
  Values parts = {size_at_run_time(builder, source, places.at(source).axis)};
  if (position > 0) parts.insert(parts.begin(), builder.ints(Ints(position, 1)));
  if (position + 1 < length) parts.push_back(builder.ints(Ints(length - position - 1, 1)));
  return parts.size() == 1 ? parts.front() : builder.op("Concat", parts, {{"axis", 0}});
}

Value* Batch::scaled(Builder& builder, Value* sizes, int64_t position, int64_t length) const {
  if (old_size != 1) {
    Ints divisors(length, 1);
    divisors[position] = old_size;
    sizes = builder.op("Div", {sizes, builder.ints(divisors)});
  }
  return builder.op("Mul", {sizes, among_ones(builder, position, length)});
}

void mixes(const std::string& how) {
  throw Error(ErrorKind::kUnsupported, "it mixes the samples of a batch: " + how, keep_the_batch(),
              Code::kMixesSamples);
}

}  // namespace nnferry::simplify
