#include "engine/lowering/strided.h"

#include <algorithm>
#include <cmath>

namespace nnferry::engine {

Strided Strided::dense(const Ints& shape) {
  Ints strides(shape.size(), 1);
  for (size_t axis = shape.size(); axis-- > 1;) strides[axis - 1] = strides[axis] * shape[axis];
  return {shape, strides};
}

Strided Strided::by_head(const Ints& shape, int64_t heads) {
  return shape.size() == 3 ? dense(shape).split(2, heads).permuted({0, 2, 1, 3}) : dense(shape);
}

Strided Strided::permuted(const Ints& order) const {
  Strided result;
  for (const int64_t axis : order) {
    result.shape.push_back(shape[axis]);
    result.strides.push_back(strides[axis]);
  }
  return result;
}

Strided Strided::with_axis_at(int64_t axis) const {
  Strided result = *this;
  result.shape.insert(result.shape.begin() + axis, 1);
  result.strides.insert(result.strides.begin() + axis, 0);
  return result;
}

Strided Strided::split(int64_t axis, int64_t parts) const {
  Strided result = with_axis_at(axis);
  result.shape[axis] = parts;
  result.shape[axis + 1] /= parts;
  result.strides[axis] = strides[axis] * result.shape[axis + 1];
  return result;
}

runtime::Matrices Strided::matrices(size_t batch_rank) const {
  Ints all(batch_rank + 2 - shape.size());
  for (size_t axis = 0; axis < shape.size(); ++axis) all.push_back(shape[axis] == 1 ? 0 : strides[axis]);
  return {{all.begin(), all.end() - 2}, {all[batch_rank], all[batch_rank + 1]}};
}

Ints order_of(const Node& transpose, const StageBuilder& stage) {
  const int64_t rank = std::ssize(stage.shape(transpose.input(0)));
  Ints order = stage.parameters(transpose, [](const Operands& op) { return op.integers("perm"); });
  for (int64_t& axis : order) axis = normalize_axis(axis, rank);
  if (order.empty()) {
    order = iota(rank);
    std::ranges::reverse(order);
  }
  return order;
}

std::optional<Scaling> Scaling::of(const Node* node, const Context& context) {
  if (!node || !(node->is("Mul") || node->is("Div")) || node->schema->version < 7) return std::nullopt;
  const auto may_be_number = [&](const Value* value) {
    if (!context.find(value)) return value && context.known_when_binding(value);
    return context.find_floats(value) && context.find_floats(value)->size() == 1;
  };
  if (may_be_number(node->input(1))) return Scaling{node, node->input(0), node->input(1)};
  if (node->is("Mul") && may_be_number(node->input(0))) return Scaling{node, node->input(1), node->input(0)};
  return std::nullopt;
}

double Scaling::factor(const StageBuilder& stage) const {
  const Tensor* tensor = stage.known(number);
  if (!tensor || tensor->size() != 1 || stage.shape(scaled) != stage.shape(node->output())) return NAN;
  return node->is("Div") ? 1 / tensor->item<double>() : tensor->item<double>();
}

Factor Factor::trace(const Value* operand, const Context& context, bool through_scalings) {
  Factor factor{operand};
  while (factor.source && sole_data_user(*factor.source) && !context.known_when_binding(factor.source)) {
    const Node* producer = factor.source->producer();
    if (!context.is_unclaimed(producer)) break;
    if (producer->is("Transpose")) {
      factor.transposes.insert(factor.transposes.begin(), producer);
      factor.source = producer->input(0);
    } else if (const auto scaling = Scaling::of(producer, context); scaling && through_scalings) {
      factor.scalings.push_back(*scaling);
      factor.source = scaling->scaled;
    } else {
      break;
    }
  }
  return factor;
}

void Factor::add_to(Lowering& lowering) const {
  lowering.operands.push_back(source);
  lowering.folded.insert(lowering.folded.end(), transposes.begin(), transposes.end());
  for (const Scaling& scaling : scalings) lowering.folded.push_back(scaling.node);
}

Strided Factor::layout(const StageBuilder& stage) const {
  Strided result = Strided::dense(stage.shape(source));
  for (const Node* transpose : transposes) result = result.permuted(order_of(*transpose, stage));
  return result;
}

}  // namespace nnferry::engine
