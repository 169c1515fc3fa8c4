// Merges identical weights within a graph.
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>

#include "rewrite/dead_code.h"
#include "simplify/pass.h"
#include "simplify/queries.h"

namespace nnferry::simplify {
namespace {

constexpr size_t kSampleBytes = 32;

// A few bytes that tell most weights apart, so that nearly all of a mapped file stays unread.
std::string sample_of(const Tensor& tensor) {
  const std::string_view raw = tensor.raw();
  std::string sample = tensor.type_text();
  sample += raw.substr(0, kSampleBytes);
  sample += raw.substr(raw.size() / 2, kSampleBytes);
  return sample;
}

bool merge_equal(const Values& weights) {
  bool changed = false;
  std::unordered_map<std::string_view, Value*> kept;
  for (Value* weight : weights) {
    const auto [entry, is_new] = kept.try_emplace(weight->initializer->tensor.raw(), weight);
    if (is_new || weight->is_output()) continue;
    weight->replace_uses_with(entry->second);
    drop_initializer(*weight);
    changed = true;
  }
  return changed;
}

bool merge_duplicates(const Model& model, Graph& graph, const Options& /*options*/) {
  if (may_refer_by_name(model)) return false;
  std::map<std::string, Values> alike;
  for (Value* weight : graph.initializers()) {
    if (weight->is_input() || !weight->initializer) continue;
    const Tensor& tensor = weight->initializer->tensor;
    if (tensor.dtype() != DType::kString) alike[sample_of(tensor)].push_back(weight);
  }
  bool changed = false;
  for (const auto& [sample, weights] : alike) changed |= weights.size() > 1 && merge_equal(weights);
  return changed;
}

}  // namespace

Pass duplicate_weights_pass() {
  return {.name = "duplicate-weights",
          .summary = "Stores equal weights only once",
          .whole_graph = merge_duplicates};
}

}  // namespace nnferry::simplify
