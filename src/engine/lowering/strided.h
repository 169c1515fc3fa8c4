#pragma once

#include <optional>
#include <vector>

#include "engine/bind/stage_builder.h"
#include "runtime/steps/gemm/matrices.h"

namespace nnferry::engine {

// The shape of a tensor and the stride of each axis.
struct Strided {
  Ints shape;
  Ints strides;

  static Strided dense(const Ints& shape);
  // As [batch, heads, length, size], from that shape or from [batch, length, heads * size].
  static Strided by_head(const Ints& shape, int64_t heads);
  Strided permuted(const Ints& order) const;
  Strided with_axis_at(int64_t axis) const;  // of size 1
  // An axis becomes two, of which the first has size `parts`.
  Strided split(int64_t axis, int64_t parts) const;
  // Its last two axes are the matrix. The others are broadcast to `batch_rank` axes.
  runtime::Matrices matrices(size_t batch_rank) const;
};

// Which axis of its input each axis of a Transpose node's result is.
Ints order_of(const Node& transpose, const StageBuilder& stage);

// The number by which a Mul or Div node scales its other operand. It may follow from shapes.
struct Scaling {
  const Node* node;
  const Value* scaled;
  const Value* number;

  static std::optional<Scaling> of(const Node* node, const Context& context);
  // NaN unless it is a single number that does not change the shape by broadcasting.
  double factor(const StageBuilder& stage) const;
};

// An operand of a MatMul, traced back through the Transpose, Mul and Div nodes that nothing else uses.
struct Factor {
  const Value* source;
  std::vector<const Node*> transposes;  // in the order in which they apply
  std::vector<Scaling> scalings;

  static Factor trace(const Value* operand, const Context& context, bool through_scalings);
  void add_to(Lowering& lowering) const;
  Strided layout(const StageBuilder& stage) const;
};

}  // namespace nnferry::engine
