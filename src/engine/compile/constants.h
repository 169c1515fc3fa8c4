#pragma once

#include <memory>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/tensors/datum.h"
#include "engine/compile/weight_store.h"
#include "ops/core/node_operands.h"
#include "runtime/lazy.h"

namespace nnferry::engine {

// The values of a graph that are the same in every run. Copies share them.
class Constants {
 public:
  // Weights that a node would dequantize, widen or transpose. They are computed only if `find` is called for
  // them, so a lowering that reads the node's inputs instead keeps them as small as the model has them.
  struct Deferred {
    DType dtype;
    Ints shape;
  };

  Constants() : Constants(std::make_shared<WeightStore>()) {}
  explicit Constants(std::shared_ptr<WeightStore> weights) { shared_->weights = std::move(weights); }

  void defer(const Value* value, Deferred type, std::function<Datum(const Constants&)> compute);
  void set(const Value* value, Datum datum) { shared_->data[value] = std::move(datum); }
  void erase(const Value* value) {
    shared_->data.erase(value);
    shared_->deferred.erase(value);
  }
  void set_follows_from_shapes(const Value* value) { shared_->from_shapes.insert(value); }

  bool contains(const Value* value) const { return shared_->data.contains(value) || find_deferred(value); }
  const Deferred* find_deferred(const Value* value) const;
  // Null unless the value is constant.
  const Datum* find(const Value* value) const;
  // Null unless it is also a float tensor with elements.
  const Tensor* find_floats(const Value* value) const;
  // Of a constant, with its elements unless it is deferred. Empty for any other value.
  Fact fact_of(const Value* value) const;
  // The node's operands, with those facts.
  NodeOperands operands_of(const Node& node) const;
  // Whether it is constant, or follows from constants and the shapes of other values.
  bool known_when_binding(const Value* value) const {
    return contains(value) || shared_->from_shapes.contains(value);
  }

  const std::shared_ptr<WeightStore>& weights() const { return shared_->weights; }

 private:
  struct Pending {
    Deferred type;
    std::unique_ptr<runtime::Lazy<Datum>> datum;
  };
  struct Shared {
    std::shared_ptr<WeightStore> weights;
    std::unordered_map<const Value*, Pending> deferred;
    std::unordered_map<const Value*, Datum> data;
    std::unordered_set<const Value*> from_shapes;
  };
  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

// The float types that the engine widens to float32.
inline bool is_half_width(DType type) { return type == DType::kFloat16 || type == DType::kBfloat16; }

using runtime::lazily;
using runtime::LazyWeights;
using runtime::Weights;

// The tensor's raw bytes, so that a kernel can read them in the mapped file, without an aligned copy.
Tensor stored_bytes_of(const Tensor& tensor);

// `values` as `count` weights; a single value is repeated. Null if there are no values.
Weights weights_of(std::span<const double> values, int64_t count);

}  // namespace nnferry::engine
