#include "mxnet/to_onnx/numpy/promotion.h"

#include "base/error.h"

namespace nnferry::mxnet {
namespace {

DType common_type(DType a, DType b, const MxNode& n) {
  if (a == b || b == DType::kBool) return a;
  if (a == DType::kBool) return b;
  if (is_float(a) != is_float(b)) return is_float(a) ? a : b;
  if (bit_width(a) != bit_width(b)) return bit_width(a) > bit_width(b) ? a : b;
  if (bit_width(a) != 8) unsupported("its inputs are {} and {}; cast one of them", name_of(a), name_of(b));
  return is_from_mxnet_2(n) ? DType::kInt16 : DType::kInt32;
}

}  // namespace

std::vector<Term> promoted_inputs(Builder& b, MxNode& n) {
  n.ignore({"num_args"});
  const Values inputs = n.inputs();
  DType type = b.dtype(inputs.front());
  for (const Value* input : inputs) type = common_type(type, b.dtype(input), n);
  std::vector<Term> terms;
  for (Value* input : inputs) terms.push_back(Term(b, input).cast(type));
  return terms;
}

std::pair<Term, Term> promoted_pair(Builder& b, MxNode& n, size_t first) {
  const Term left(b, n.input(first));
  const Term right(b, n.input(first + 1));
  const DType type = common_type(left.dtype(), right.dtype(), n);
  return {left.cast(type), right.cast(type)};
}

Term promoted_for_scalar(Term x, MxNode& n) {
  if (!n.flag("is_int", true) && !is_float(x.dtype())) return x.cast(DType::kDouble);
  return x.dtype() == DType::kBool ? x.cast(DType::kInt64) : x;
}

Term as_real(Term x) { return is_float(x.dtype()) ? x : x.cast(DType::kFloat); }

}  // namespace nnferry::mxnet
