#include "rewrite/stored_values.h"

namespace nnferry {

const Tensor* stored_tensor(const Value* value) {
  if (value == nullptr) return nullptr;
  if (value->initializer) return &value->initializer->tensor;
  return value->producer() != nullptr ? stored_constant(value) : nullptr;
}

const Tensor* stored_constant(const Value* value) {
  if (value == nullptr || !value->fact.constant) return nullptr;
  return value->producer() == nullptr || value->producer()->is("Constant") ? &*value->fact.constant : nullptr;
}

}  // namespace nnferry
