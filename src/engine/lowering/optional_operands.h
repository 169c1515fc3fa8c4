#pragma once

#include <initializer_list>

#include "engine/bind/stage_builder.h"

// For rules of nodes with many optional inputs and outputs.
namespace nnferry::engine {

inline bool is_needed(const Value* output) { return output && output->is_used(); }

// Completes `lowering`: all inputs are operands, and the results are the first output and those of
// `more_results` that are used.
inline OrDecline<Lowering> lowering_with_all_inputs(const Node& node,
                                                    std::initializer_list<const Value*> more_results,
                                                    Bind bind, Lowering lowering = {}) {
  if (!node.output()) return decline("its first output is omitted");
  lowering.operands = {node.inputs().begin(), node.inputs().end()};
  std::erase(lowering.operands, nullptr);
  lowering.results = {node.output()};
  for (const Value* result : more_results) {
    if (is_needed(result)) lowering.results.push_back(result);
  }
  lowering.bind = std::move(bind);
  return lowering;
}

// Declines unless these inputs of the node are omitted or have the type.
inline std::optional<Decline> check_types(const StageBuilder& stage, const Node& node,
                                          std::initializer_list<size_t> inputs, DType type = DType::kFloat) {
  for (const size_t position : inputs) {
    const Value* input = node.input(position);
    if (input && stage.dtype(input) != type) return unsupported_type(stage.dtype(input));
  }
  return std::nullopt;
}

}  // namespace nnferry::engine
