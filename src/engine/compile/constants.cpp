#include "engine/compile/constants.h"

namespace nnferry::engine {

const Datum* Constants::find(const Value* value) const {
  const auto entry = shared_->data.find(value);
  return entry != shared_->data.end() ? &entry->second : nullptr;
}

const Tensor* Constants::find_floats(const Value* value) const {
  const Datum* datum = find(value);
  if (!datum || datum->kind() != Kind::kTensor) return nullptr;
  const Tensor& tensor = datum->tensor();
  return tensor.dtype() == DType::kFloat && tensor.size() > 0 ? &tensor : nullptr;
}

NodeOperands Constants::operands_of(const Node& node) const {
  return {node, [&](const Value* input) {
            const Datum* constant = find(input);
            return constant ? Fact::of(*constant) : Fact{};
          }};
}

Tensor stored_bytes_of(const Tensor& tensor) {
  const auto owner = std::make_shared<const Tensor>(tensor);
  return Tensor::from_bytes(DType::kUint8, {std::ssize(owner->raw())}, {owner, owner->raw()});
}

Weights weights_of(std::span<const double> values, int64_t count) {
  if (values.empty()) return nullptr;
  auto weights = runtime::new_weights(count);
  for (int64_t i = 0; i < count; ++i) weights->data()[i] = static_cast<float>(values[i % values.size()]);
  return weights;
}

}  // namespace nnferry::engine
