#include "engine/compile/constants.h"

namespace nnferry::engine {

void Constants::defer(const Value* value, Deferred type, std::function<Datum(const Constants&)> compute) {
  // A copy of the constants would own itself.
  const auto make = [compute = std::move(compute), owner = std::weak_ptr(shared_)] {
    Constants constants;
    constants.shared_ = owner.lock();
    return compute(constants);
  };
  shared_->deferred[value] = {std::move(type), std::make_unique<runtime::Lazy<Datum>>(make)};
}

const Constants::Deferred* Constants::find_deferred(const Value* value) const {
  const auto entry = shared_->deferred.find(value);
  return entry != shared_->deferred.end() ? &entry->second.type : nullptr;
}

const Datum* Constants::find(const Value* value) const {
  if (const auto entry = shared_->data.find(value); entry != shared_->data.end()) return &entry->second;
  const auto entry = shared_->deferred.find(value);
  return entry != shared_->deferred.end() ? &entry->second.datum->get() : nullptr;
}

const Tensor* Constants::find_floats(const Value* value) const {
  const Datum* datum = find(value);
  if (!datum || datum->kind() != Kind::kTensor) return nullptr;
  const Tensor& tensor = datum->tensor();
  return tensor.dtype() == DType::kFloat && tensor.size() > 0 ? &tensor : nullptr;
}

Fact Constants::fact_of(const Value* value) const {
  if (const Deferred* type = find_deferred(value)) return Fact::tensor(type->dtype, shape_of(type->shape));
  const Datum* constant = find(value);
  return constant ? Fact::of(*constant) : Fact{};
}

NodeOperands Constants::operands_of(const Node& node) const {
  return {node, [&](const Value* input) { return fact_of(input); }};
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
