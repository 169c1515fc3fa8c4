#include "rewrite/term.h"

#include <utility>

#include "base/error.h"
#include "base/text.h"

namespace nnferry {

int64_t Term::fixed_size(int64_t axis) const {
  const std::optional<int64_t> size = dim(axis).constant();
  if (!size) unsupported("axis {} of {} must have a fixed size", axis, quote(value_->name()));
  return *size;
}

Term Term::apply(const std::string& op_type, const Values& others, Attributes attributes) const {
  Values inputs = {value_};
  inputs.insert(inputs.end(), others.begin(), others.end());
  Value* result = builder_->op(op_type, inputs, std::move(attributes));
  return {*builder_, result->fact.constant ? builder_->constant(*result->fact.constant) : result};
}

Term Term::like(double number) const { return {*builder_, builder_->scalar_like(number, value_)}; }

Term Term::size(int64_t axis) const {
  const int64_t position = normalize_axis(axis, rank());
  return sizes(position, position + 1);
}

Term Term::sizes(int64_t first, int64_t last) const {
  if (const std::optional<Ints> fixed = constant_sizes(part_of(shape(), first, last)))
    return {*builder_, builder_->ints(*fixed)};
  return sizes().slice(0, first, last);
}

Term Term::cast(DType to) const {
  return fact().dtype == to ? *this : apply("Cast", {}, {{"to", static_cast<int>(to)}});
}

Term Term::reshape(const std::vector<Size>& sizes) const {
  const Term target = size_list(*builder_, sizes);
  const bool is_same = target.fact().constant && fact().sizes() == target.fact().constant->ints();
  return is_same ? *this : apply("Reshape", {target});
}

Term Term::transpose(const Ints& order) const {
  return order == iota(std::ssize(order)) ? *this : apply("Transpose", {}, {{"perm", order}});
}

Term Term::unsqueeze(const Ints& axes) const {
  return axes.empty() ? *this : apply("Unsqueeze", {builder_->ints(axes)});
}

Term Term::squeeze(const Ints& axes) const {
  return axes.empty() ? *this : apply("Squeeze", {builder_->ints(axes)});
}

Term Term::slice(int64_t axis, const Size& start, const Size& end, int64_t step) const {
  if (step == 1 && !start.vector && !end.vector && start.number == 0 && fact().shape) {
    if (end.number >= dim(axis).constant().value_or(INT64_MAX)) return *this;
  }
  Builder& b = *builder_;
  return apply("Slice", {size_list(b, {start}), size_list(b, {end}), b.ints({axis}),
                         step == 1 ? nullptr : b.ints({step})});
}

Term Term::gather(int64_t axis, Value* indices) const { return apply("Gather", {indices}, {{"axis", axis}}); }

Term Term::reduce(const std::string& op_type, const Ints& axes, bool keep_axes) const {
  return axes.empty() ? *this : apply(op_type, {builder_->ints(axes)}, {{"keepdims", keep_axes}});
}

Term size_list(Builder& builder, const std::vector<Size>& parts) {
  std::vector<Term> vectors;
  Ints numbers;
  const auto end_numbers = [&] { vectors.emplace_back(builder, builder.ints(std::exchange(numbers, {}))); };
  for (const Size& part : parts) {
    if (!part.vector) {
      numbers.push_back(part.number);
    } else if (const std::optional<Tensor>& fixed = part.vector->fact().constant) {
      for (const int64_t number : fixed->ints()) numbers.push_back(number);
    } else {
      if (!numbers.empty()) end_numbers();
      vectors.push_back(*part.vector);
    }
  }
  if (!numbers.empty() || vectors.empty()) end_numbers();
  return concat(vectors, 0);
}

Term concat(const std::vector<Term>& parts, int64_t axis) {
  if (parts.size() == 1) return parts.front();
  return parts.front().apply("Concat", Values(parts.begin() + 1, parts.end()), {{"axis", axis}});
}

}  // namespace nnferry
