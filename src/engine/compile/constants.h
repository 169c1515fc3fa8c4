#pragma once

#include <memory>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/tensors/datum.h"
#include "ops/core/node_operands.h"
#include "runtime/lazy.h"

namespace nnferry::engine {

// The values of a graph that are the same in every run. Copies share them.
class Constants {
 public:
  void set(const Value* value, Datum datum) { shared_->data[value] = std::move(datum); }
  void erase(const Value* value) { shared_->data.erase(value); }
  void set_follows_from_shapes(const Value* value) { shared_->from_shapes.insert(value); }

  // Null unless the value is constant.
  const Datum* find(const Value* value) const;
  // Null unless it is also a float tensor with elements.
  const Tensor* find_floats(const Value* value) const;
  // The node's operands, of whose inputs only the constants are known.
  NodeOperands operands_of(const Node& node) const;
  // Whether it is constant, or follows from constants and the shapes of other values.
  bool known_when_binding(const Value* value) const {
    return find(value) || shared_->from_shapes.contains(value);
  }

 private:
  struct Shared {
    std::unordered_map<const Value*, Datum> data;
    std::unordered_set<const Value*> from_shapes;
  };
  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

using runtime::lazily;
using runtime::LazyWeights;
using runtime::Weights;

// The tensor's raw bytes, so that a kernel can read them in the mapped file, without an aligned copy.
Tensor stored_bytes_of(const Tensor& tensor);

// `values` as `count` weights; a single value is repeated. Null if there are no values.
Weights weights_of(std::span<const double> values, int64_t count);

}  // namespace nnferry::engine
