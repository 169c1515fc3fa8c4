#include "simplify/freeing/batch/batch.h"

#include "base/codes.h"
#include "base/error.h"
#include "ops/core/operands.h"

namespace nnferry::simplify {

namespace {

const Role kSharedRole;

}  // namespace

const Role& Batch::role_of(const Value* value) const {
  const auto entry = roles.find(value);
  return entry != roles.end() ? entry->second : kSharedRole;
}

bool Batch::is_shared(const Value* value) const {
  const Role::Kind kind = role_of(value).kind;
  return kind == Role::kShared || kind == Role::kEmpty;
}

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

Dim Batch::span_of(const Value* value) const {
  if (!value->fact.shape) throw NotKnown{};
  return Builder::dim(value, place_of(value).axis);
}

Dim Batch::at_old_size(const Dim& size) const {
  return size.substitute([&](const std::string& symbol) {
    return symbol == name ? std::optional<Dim>(old_size) : std::nullopt;
  });
}

bool Batch::is_proportional(const Dim& size) const {
  return mentions(size, name) && are_equal(size * old_size, at_old_size(size) * Dim::symbol(name));
}

std::optional<int64_t> Batch::at_typical_sizes(const Dim& size) const {
  // A prime shows where the batch is rounded or cut, while the other sizes divide as models expect.
  constexpr int64_t kBatch = 1'000'003, kOther = 20'160;
  return size
      .substitute(
          [&](const std::string& symbol) { return std::optional<Dim>(symbol == name ? kBatch : kOther); })
      .constant();
}

Value* Batch::among_ones(Builder& builder, int64_t position, int64_t length) const {
  Values parts = {size_at_run_time(builder, source, place_of(source).axis)};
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

void refuse_as_mixing(const std::string& how) {
  throw Error(ErrorKind::kUnsupported, "it mixes the samples of a batch: " + how, keep_the_batch(),
              Code::kMixesSamples);
}

void refuse_along_axis(int64_t axis) {
  refuse_as_mixing(fmt::format("it works along axis {}, which holds them", axis));
}

void refuse_as_unproven(const std::string& why) {
  throw Error(ErrorKind::kUnsupported, "nnferry cannot follow the samples of a batch through it: " + why,
              keep_the_batch(), Code::kMixesSamples);
}

void require_same_order(const Batch& batch, const Value* a, const Value* b) {
  if (a == b) return;
  const Role& one = batch.role_of(a);
  const Role& other = batch.role_of(b);
  if (!one.is_uniform && !other.is_uniform && !batch.are_equal(one.place.outer, other.place.outer))
    refuse_as_unproven("its inputs hold them in different orders");
  if (!batch.is_placed(a) || !batch.is_placed(b)) return;
  const std::optional<int64_t> first = batch.at_typical_sizes(batch.span_of(a)),
                               second = batch.at_typical_sizes(batch.span_of(b));
  if (first && second && first != second)
    refuse_as_unproven("its inputs have different numbers of rows for each");
}

}  // namespace nnferry::simplify
