// The part of StageBuilder that defers work: a view is copied, and an expression is computed, only when a
// step reads it.

#include "engine/bind/placement.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>
#include <utility>

#include "engine/bind/stage_builder.h"
#include "runtime/steps/elementwise/formula.h"
#include "runtime/steps/movement/rearrange.h"
#include "runtime/steps/quant/quantized.h"

namespace nnferry::engine {
namespace {

using kernels::Formula;
using kernels::View;

// Whether neighbours along axis 1 are closer in memory than those along any other axis.
bool has_channels_innermost(const std::vector<View::Loops>& axes) {
  if (axes.size() < 3 || axes[1].empty() || axes[1].back().stride == 0) return false;
  const auto is_closer = [&](const View::Loops& axis) {
    return !axis.empty() && axis.back().stride != 0 &&
           std::abs(axis.back().stride) < std::abs(axes[1].back().stride);
  };
  return std::none_of(axes.begin() + 2, axes.end(), is_closer);
}

// With its instructions, but without its inputs.
Formula formula_of(const Expression& expression, DType result) {
  using enum Formula::Output;
  Formula formula = {.instructions = expression.instructions,
                     .output = result == DType::kFloat  ? kFloat
                               : result == DType::kBool ? kBool
                                                        : kByte};
  for (Formula::Instruction& instruction : formula.instructions) {
    for (int* value : {&instruction.a, &instruction.b, &instruction.c})
      *value = *value < 0 ? -1 - *value : *value + static_cast<int>(expression.inputs.size());
  }
  return formula;
}

}  // namespace

std::optional<Formula::Type> formula_type(DType dtype) {
  if (dtype == DType::kFloat) return Formula::Type::kFloat;
  if (dtype == DType::kInt64) return Formula::Type::kInt64;
  if (dtype == DType::kInt32) return Formula::Type::kInt32;
  if (dtype == DType::kInt8) return Formula::Type::kInt8;
  if (dtype == DType::kUint8 || dtype == DType::kBool) return Formula::Type::kUint8;
  return std::nullopt;
}

Ints memory_order(int64_t rank, Layout layout) {
  Ints order = iota(rank);
  if (layout == Layout::kChannelsLast) std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Placement Placement::dense(runtime::Slot slot, const Ints& shape, const Ints& order) {
  Placement placement = {slot, std::vector<View::Loops>(shape.size())};
  int64_t stride = 1;
  for (auto axis = order.rbegin(); axis != order.rend(); stride *= shape[*axis++]) {
    if (shape[*axis] > 1) placement.axes[*axis] = {{shape[*axis], stride}};
  }
  return placement;
}

Placement Placement::transposed(const Ints& order) const {
  Placement result = {slot, {}, offset};
  for (const int64_t axis : order) result.axes.push_back(axes[axis]);
  return result;
}

Placement Placement::broadcast_to(const Ints& shape) const {
  Placement result = *this;
  result.axes.insert(result.axes.begin(), shape.size() - axes.size(), {});
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (result.axes[axis].empty() && shape[axis] > 1) result.axes[axis] = {{shape[axis], 0}};
  }
  return result;
}

Placement StageBuilder::locate(const Value* operand) {
  const Bound& entry = bound(operand);
  if (entry.view) {
    if (auto axes = entry.view->along(entry.shape)) return {entry.slot, std::move(*axes), entry.view->offset};
  }
  const Layout present = entry.layout;
  return Placement::dense(read(operand, present), entry.shape,
                          memory_order(std::ssize(entry.shape), present));
}

void StageBuilder::place_view(const Value* result, const Placement& placement) {
  Bound& entry = bound_.at(result);
  const View view = placement.view();
  const auto axes = view.along(entry.shape);
  const Layout layout =
      !view.is_dense() && axes && has_channels_innermost(*axes) ? Layout::kChannelsLast : Layout::kPlain;
  const View in_layout =
      layout == Layout::kPlain
          ? view
          : Placement{{}, *axes}.transposed(memory_order(std::ssize(entry.shape), layout)).view();
  if (in_layout.is_dense()) {
    return place_result(result, placement.slot.advanced<char>(view.offset * byte_width(entry.dtype)), layout);
  }
  place_result(result, placement.slot, layout);
  entry.view = view;
}

void StageBuilder::copy_view(const Value* operand, Layout layout) {
  Bound& entry = bound_.at(operand);
  View view = *std::exchange(entry.view, std::nullopt);
  const auto axes = view.along(entry.shape);
  entry.layout = axes ? layout : Layout::kPlain;
  if (axes)
    view = Placement{{}, *axes, view.offset}.transposed(memory_order(std::ssize(entry.shape), layout)).view();
  const int64_t width = byte_width(entry.dtype);
  const runtime::Slot source = std::exchange(entry.slot, new_buffer(view.size() * width));
  add({runtime::Rearrange{{{view, width}}}, {source}, {entry.slot}},
      {operand->name(), operand->producer()->op_type});
}

void StageBuilder::place_expression(Expression expression) {
  Bound& entry = bound_.at(result());
  // The largest input decides, and channels-last wins a tie.
  std::pair<int64_t, Layout> largest = {0, Layout::kPlain};
  for (const Value* input : expression.inputs) {
    if (shape(input).size() == entry.shape.size())
      largest = std::max(largest, {element_count(shape(input)), layout(input)});
  }
  entry.layout = largest.second;
  entry.expression = std::move(expression);
  if (!sole_data_user(*result())) compute_expression(result());
}

void StageBuilder::compute_expression(const Value* operand) {
  Bound& entry = bound_.at(operand);
  const Expression expression = *std::exchange(entry.expression, std::nullopt);
  const Ints order = memory_order(std::ssize(entry.shape), entry.layout);
  const Stage::Label label = {display_name(*operand->producer()), expression.ops};
  Formula formula = formula_of(expression, entry.dtype);
  if (std::optional<runtime::Step> table = as_table(expression, formula, operand)) return add(*table, label);
  std::vector<runtime::Slot> reads;
  for (const Value* input : expression.inputs) {
    Placement placement = locate(input).broadcast_to(entry.shape).transposed(order);
    const View::Loops loops = placement.view().loops;
    // Single elements and short runs are fetched faster by a pass of their own.
    constexpr int64_t kShortRun = 8;
    if (shape(input) == entry.shape && loops.size() > 1 &&
        (std::abs(loops.back().stride) > 1 || loops.back().size < kShortRun)) {
      placement = Placement::dense(read(input, entry.layout), entry.shape, order).transposed(order);
    }
    reads.push_back(placement.slot);
    formula.inputs.push_back({placement.view(), formula_type(dtype(input)).value()});
  }
  add({runtime::Evaluate{std::move(formula), element_count(entry.shape)},
       reads,
       {new_result(operand, entry.layout)}},
      label);
}

// A formula that takes one tensor of bytes to another is computed now for each of the 256 values.
std::optional<runtime::Step> StageBuilder::as_table(const Expression& expression, Formula formula,
                                                    const Value* result) {
  constexpr int64_t kValues = 256;
  const int64_t count = element_count(shape(result));
  if (formula.output != Formula::Output::kByte || count < kValues) return std::nullopt;
  std::vector<uint8_t> bytes(kValues);
  std::iota(bytes.begin(), bytes.end(), 0);
  const Value* source = nullptr;
  std::vector<const void*> data;
  for (const Value* input : expression.inputs) {
    const bool is_number = element_count(shape(input)) == 1 && known(input);
    if (!is_number && (source || byte_width(dtype(input)) != 1 || shape(input) != shape(result)))
      return std::nullopt;
    if (!is_number) source = input;
    data.push_back(is_number ? static_cast<const void*>(known(input)->bytes().data()) : bytes.data());
    formula.inputs.push_back({View{{{kValues, is_number ? 0 : 1}}}, formula_type(dtype(input)).value()});
  }
  if (!source) return std::nullopt;
  std::vector<uint8_t> table(kValues);
  kernels::evaluate(formula, data.data(), table.data(), {0, kValues});
  return runtime::Step{runtime::LookUpBytes{count},
                       {read(source, layout(result)), constant(Tensor::vector(std::move(table)))},
                       {new_result(result, layout(result))}};
}

}  // namespace nnferry::engine
