#include "engine/compile/weight_store.h"

namespace nnferry::engine {

runtime::LazyWeights WeightStore::share(Key key, std::function<runtime::Weights(WeightPool&)> pack) {
  const std::lock_guard lock(mutex_);
  auto& entry = packed_[std::move(key)];
  runtime::LazyWeights weights = entry.lock();
  if (!weights)
    entry = weights = runtime::lazily([pool = pool_, pack = std::move(pack)] { return pack(*pool); });
  return weights;
}

}  // namespace nnferry::engine
