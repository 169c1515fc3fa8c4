#pragma once

#include <algorithm>
#include <initializer_list>

#include "engine/bind/stage_builder.h"

// For rules of nodes with many optional inputs and outputs.
namespace nnferry::engine {

inline bool is_needed(const Value* output) { return output && output->is_used(); }

// `lowering`, reading every input and giving the first output and those of `more_results` that are needed.
inline std::optional<Lowering> lowering_with_all_inputs(const Node& node,
                                                        std::initializer_list<const Value*> more_results,
                                                        Bind bind, Lowering lowering = {}) {
  if (!node.output()) return std::nullopt;
  lowering.operands = {node.inputs().begin(), node.inputs().end()};
  std::erase(lowering.operands, nullptr);
  lowering.results = {node.output()};
  for (const Value* result : more_results) {
    if (is_needed(result)) lowering.results.push_back(result);
  }
  lowering.bind = std::move(bind);
  return lowering;
}

// Whether those of the inputs that the node has are float.
inline bool all_floats(const StageBuilder& stage, const Node& node, std::initializer_list<size_t> inputs) {
  return std::ranges::all_of(inputs, [&](size_t position) {
    return !node.input(position) || stage.dtype(node.input(position)) == DType::kFloat;
  });
}

}  // namespace nnferry::engine
