#include "mxnet/to_onnx/shared/values.h"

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

}  // namespace nnferry::mxnet
