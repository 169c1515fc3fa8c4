#include "mxnet/from_onnx/onnx_node.h"

#include "base/text.h"

namespace nnferry::mxnet::from_onnx {

Sym ExportState::value_of(const Value* value) {
  if (const auto known = values.find(value); known != values.end()) return known->second;
  if (!value->fact.constant) unsupported("{} has no counterpart in MXNet", quote(value->name()));
  return values[value] = builder.constant(*value->fact.constant, value->name());
}

Sym OnnxNode::real_sym(size_t position) const {
  if (!is_float(dtype(position))) unsupported("MXNet cannot compute it in {}", name_of(dtype(position)));
  return sym(position);
}

Sym OnnxNode::float_sym(size_t position) const {
  if (dtype(position) == DType::kDouble) unsupported("MXNet cannot compute it in double");
  return real_sym(position);
}

const Tensor& OnnxNode::constant(size_t position) const {
  if (!input(position).constant) throw NotKnown{};
  return *input(position).constant;
}

}  // namespace nnferry::mxnet::from_onnx
