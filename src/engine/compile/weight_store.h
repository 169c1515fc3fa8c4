#pragma once

#include <compare>
#include <functional>
#include <map>
#include <mutex>
#include <string_view>
#include <vector>

#include "engine/compile/weight_pool.h"
#include "engine/precision.h"
#include "ir/node.h"
#include "runtime/lazy.h"

namespace nnferry::engine {

// The packed weights of a session. Nodes, plans and subgraphs that pack the same weights in the same way
// share one copy. Any thread may use it.
class WeightStore {
 public:
  // Everything that the packed bytes depend on.
  struct Key {
    std::vector<const Value*> sources;  // the weights as the model stores them, and their parameters
    std::string_view format;            // a literal
    Ints layout;
    std::vector<double> factors;  // folded into the weights; never NaN

    auto operator<=>(const Key&) const = default;
  };

  explicit WeightStore(EnginePrecision precision = EnginePrecision::kFloat32) : precision_(precision) {}

  // The narrowest that products of floats may be. The processor has the instructions for it.
  EnginePrecision precision() const { return precision_; }

  // `pack` runs when a step first reads the weights, unless another caller has given the same key.
  runtime::LazyWeights share(Key key, std::function<runtime::Weights(WeightPool&)> pack);

 private:
  const EnginePrecision precision_;
  const std::shared_ptr<WeightPool> pool_ = std::make_shared<WeightPool>();
  std::mutex mutex_;
  std::map<Key, std::weak_ptr<runtime::LazyWeights::element_type>> packed_;
};

}  // namespace nnferry::engine
