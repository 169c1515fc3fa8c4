#include "simplify/freeing/extents/traced_operands.h"

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "ir/op_types.h"
#include "ops/core/apply.h"
#include "ops/core/registry.h"
#include "ops/tensor/movement.h"
#include "ops/traits/query.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

constexpr int kDeepestOperand = 24;
constexpr int64_t kLargestOperand = 1 << 24;

// 1 where the value has too few axes, as in broadcasting.
Dim size_from_end(const Value* value, int64_t axis) {
  return Builder::rank(value) + axis >= 0 ? Builder::dim(value, axis) : Dim(1);
}

Ints ones_but_at(int64_t rank, int64_t axis, int64_t size) {
  Ints sizes(rank, 1);
  sizes[rank + axis] = size;
  return sizes;
}

// 0, 1, 2 and so on along the axis of a tensor of that rank.
Value* positions_along(Builder& builder, Value* size, int64_t rank, int64_t axis) {
  Value* positions = builder.op("Range", {builder.integer(0), size, builder.integer(1)});
  return builder.op("Reshape", {positions, builder.ints(ones_but_at(rank, axis, -1))});
}

bool counts_up(const Tensor& tensor, int64_t axis) {
  return tensor.dtype() != DType::kBool && tensor.size() == tensor.dim(axis) &&
         identical(tensor, Tensor::of(tensor.shape(), iota(tensor.size())).cast(tensor.dtype()));
}

// Whether it is one square matrix with one value above the diagonal and another below, and the diagonal
// belongs to the upper part or not, as given.
bool is_triangular(const Tensor& tensor, bool upper_has_diagonal) {
  const int64_t side = tensor.dim(-1);
  if (tensor.rank() < 2 || tensor.dim(-2) != side || tensor.size() != side * side) return false;
  const int64_t above = 1, below = side;
  Ints positions;
  for (int64_t row = 0; row < side; ++row) {
    for (int64_t column = 0; column < side; ++column)
      positions.push_back(column > row || (column == row && upper_has_diagonal) ? above : below);
  }
  return identical(tensor, take(tensor, tensor.shape(), positions));
}

Value* triangular_mask(Builder& builder, const Tensor& old, Value* size, bool upper_has_diagonal) {
  Value* rows = positions_along(builder, size, old.rank(), -2);
  Value* columns = positions_along(builder, size, old.rank(), -1);
  const int64_t above = 1, below = old.dim(-1);
  Value* is_strictly_inside =
      builder.op("Less", upper_has_diagonal ? Values{columns, rows} : Values{rows, columns});
  // Runtimes have Gather for more types than Where.
  const Tensor choices = take(old, {2}, upper_has_diagonal ? Ints{above, below} : Ints{below, above});
  return builder.op("Gather",
                    {builder.constant(choices), cast_to(builder, is_strictly_inside, DType::kInt64)});
}

}  // namespace

void TracedOperands::fit_inputs(Node& node, std::vector<std::string>& notes) {
  const bool joins = node.is("Concat");
  const auto has_shape = [](const Value* input) { return input != nullptr && input->fact.shape; };
  const bool broadcasts = has_class(node, OpClass::kBroadcasting) && node.attribute("axis") == nullptr;
  if ((!joins && !broadcasts) || !std::ranges::all_of(node.inputs(), has_shape)) return;
  Builder builder = builder_before(model_, node);
  for (size_t position = 0; position < node.inputs().size(); ++position) {
    const int64_t rank = Builder::rank(node.input(position));
    for (int64_t axis = -1; axis >= -rank; --axis) {
      if (joins && axis + rank == axis_of(node)) continue;
      Value* partner = partner_of(node, node.input(position), axis);
      new_notes_.clear();
      Value* fitting =
          partner != nullptr ? rebuilt(builder, node.input(position), {partner, axis}, 0) : nullptr;
      if (fitting == nullptr) continue;
      if (joins) {
        Values sizes(-axis, builder.ints({1}));
        sizes.front() = size_at_run_time(builder, partner, Builder::rank(partner) + axis);
        fitting = builder.op("Expand", {fitting, builder.op("Concat", sizes, {{"axis", 0}})});
      }
      node.set_input(position, fitting);
      for (const std::string& note : new_notes_) notes.push_back(node.label() + ": " + note);
    }
  }
}

// Another input that had the operand's fixed size along the axis, and now has a free one.
Value* TracedOperands::partner_of(const Node& node, const Value* operand, int64_t axis) const {
  const Dim size = size_from_end(operand, axis);
  if (size.constant().value_or(0) < 2) return nullptr;
  for (Value* other : node.inputs()) {
    if (!follows_extents(size_from_end(other, axis), extents_) || !old_.contains(other)) continue;
    const Shape& before = old_.at(other);
    if (std::ssize(before) + axis >= 0 && before[std::ssize(before) + axis] == size) return other;
  }
  return nullptr;
}

Value* TracedOperands::rebuilt(Builder& builder, Value* operand, Wanted wanted, int depth) {
  if (operand == nullptr || !operand->fact.shape || depth > kDeepestOperand) return nullptr;
  if (size_from_end(operand, wanted.axis).constant().value_or(1) == 1) return operand;
  // Unknown sizes print alike, so their partner tells them apart.
  const Dim size = size_from_end(wanted.partner, wanted.axis);
  const std::tuple key = {static_cast<const Value*>(operand), wanted.axis,
                          size.has_unknown() ? wanted.partner->name() : size.text()};
  if (const auto known = rebuilt_.find(key); known != rebuilt_.end()) return known->second;
  Value* result = rebuilt_constant(builder, operand, wanted);
  if (result == nullptr && operand->producer() != nullptr)
    result = rebuilt_node(builder, *operand->producer(), wanted, depth + 1);
  return rebuilt_[key] = result;
}

Value* TracedOperands::rebuilt_constant(Builder& builder, const Value* operand, Wanted wanted) {
  const std::optional<Tensor> old = contents_of(operand, 0);
  if (!old || old->size() == 0 || old->dtype() == DType::kString) return nullptr;
  const auto note = [&](std::string_view meaning) {
    new_notes_.push_back(fmt::format("the constant {} {} was taken for {}, and now follows the free size",
                                     quote(operand->name()), old->type_text(), meaning));
  };
  const auto size = [&] { return wanted.at_run_time(builder); };
  const Tensor first = narrow(*old, old->rank() + wanted.axis, 0, 1);
  if (identical(broadcast_to(first, old->shape()), *old)) {
    note("a repetition");
    return builder.constant(first);
  }
  if (counts_up(*old, wanted.axis)) {
    note("a list of positions");
    return cast_to(builder, positions_along(builder, size(), old->rank(), wanted.axis), old->dtype());
  }
  for (const bool upper_has_diagonal : {false, true}) {
    if (wanted.axis < -2 || !is_triangular(*old, upper_has_diagonal)) continue;
    note("a triangular mask");
    return triangular_mask(builder, *old, size(), upper_has_diagonal);
  }
  return nullptr;
}

Value* TracedOperands::rebuilt_node(Builder& builder, const Node& node, Wanted wanted, int depth) {
  const auto has_shape = [](const Value* input) { return input != nullptr && input->fact.shape; };
  if (!is_standard(node) || node.outputs().size() != 1 || !std::ranges::all_of(node.inputs(), has_shape))
    return nullptr;
  Values inputs(node.inputs().begin(), node.inputs().end());
  if (is_any_of(node, {"Expand", "Tile"}) && size_from_end(inputs[0], wanted.axis) == 1) {
    const int64_t length = Builder::dim(inputs[1], 0).constant().value_or(0);
    if (length + wanted.axis < 0) return nullptr;
    const int64_t old_size = size_from_end(node.output(), wanted.axis).constant().value();
    inputs[1] = builder.op("Div", {inputs[1], builder.ints(ones_but_at(length, wanted.axis, old_size))});
  } else if (node.is("Gather") && axis_of(node) == 0 && wanted.axis + Builder::rank(inputs[0]) <= 0) {
    // An embedding of positions.
    const std::optional<Tensor> indices = contents_of(inputs[1], 0);
    const int64_t axis = wanted.axis + Builder::rank(inputs[0]) - 1;
    if (!indices || !counts_up(*indices, axis)) return nullptr;
    inputs[1] = positions_along(builder, wanted.at_run_time(builder), indices->rank(), axis);
    new_notes_.push_back(fmt::format("the positions {} now follow the free size, up to the {} rows of {}",
                                     quote(node.input(1)->name()), Builder::dim(inputs[0], 0).text(),
                                     quote(inputs[0]->name())));
  } else if (has_class(node, OpClass::kElementwise) && node.attribute("axis") == nullptr) {
    for (Value*& input : inputs) input = rebuilt(builder, input, wanted, depth);
    if (std::ranges::count(inputs, nullptr) > 0) return nullptr;
  } else {
    return nullptr;
  }
  return builder.op(node.op_type, inputs, node.attributes());
}

// Inference computes only small constants.
std::optional<Tensor> TracedOperands::contents_of(const Value* value, int depth) {
  if (value->fact.constant) return value->fact.constant;
  if (const auto known = contents_.find(value); known != contents_.end()) return known->second;
  const Node* node = value->producer();
  const std::optional<Ints> sizes = value->fact.sizes();
  if (node == nullptr || depth > kDeepestOperand || !sizes || element_count(*sizes) > kLargestOperand ||
      find_operator(node->schema) == nullptr || traits_of(*node).random || traits_of(*node).control_flow ||
      node->output() != value)
    return std::nullopt;
  std::vector<Datum> inputs;
  for (const Value* input : node->inputs()) {
    const std::optional<Tensor> contents = input != nullptr ? contents_of(input, depth + 1) : std::nullopt;
    if (input != nullptr && !contents) return contents_[value] = std::nullopt;
    inputs.push_back(contents ? Datum(*contents) : Datum());
  }
  return contents_[value] = evaluate_node(*node, inputs).front().tensor();
}

}  // namespace nnferry::simplify
