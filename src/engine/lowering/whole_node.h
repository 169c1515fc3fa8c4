#pragma once

#include <algorithm>
#include <initializer_list>

#include "engine/bind/stage_builder.h"

// For tuners of nodes with many optional inputs and outputs.
namespace nnferry::engine {

inline bool is_needed(const Value* output) { return output && output->is_used(); }

// `tuning`, reading every input and giving the first output and those of `more_results` that are needed.
inline std::optional<Tuning> tuning_of_all(const Node& node, std::initializer_list<const Value*> more_results,
                                           std::function<bool(StageBuilder&)> bind, Tuning tuning = {}) {
  if (!node.output()) return std::nullopt;
  tuning.operands = {node.inputs().begin(), node.inputs().end()};
  std::erase(tuning.operands, nullptr);
  tuning.results = {node.output()};
  for (const Value* result : more_results) {
    if (is_needed(result)) tuning.results.push_back(result);
  }
  tuning.bind = std::move(bind);
  return tuning;
}

// Whether those of the inputs that the node has are float.
inline bool all_floats(const StageBuilder& stage, const Node& node, std::initializer_list<size_t> inputs) {
  return std::ranges::all_of(inputs, [&](size_t position) {
    return !node.input(position) || stage.dtype(node.input(position)) == DType::kFloat;
  });
}

}  // namespace nnferry::engine
