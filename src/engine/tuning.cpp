#include "engine/tuning.h"

#include <algorithm>
#include <string_view>

namespace nnferry::engine {
namespace {

constexpr struct {
  std::string_view op;
  Tuner* tuner;
} kTuners[] = {
    {"Add", tune_add},
    {"AveragePool", tune_pool},
    {"BatchNormalization", tune_affine},
    {"Clip", tune_clip},
    {"Concat", tune_concat},
    {"Conv", tune_conv},
    {"Dropout", tune_dropout},
    {"Flatten", tune_reshape},
    {"Gemm", tune_gemm},
    {"GlobalAveragePool", tune_global_pool},
    {"GlobalMaxPool", tune_global_pool},
    {"Identity", tune_identity},
    {"LeakyRelu", tune_leaky_relu},
    {"MatMul", tune_matmul},
    {"MaxPool", tune_pool},
    {"Mul", tune_affine},
    {"PRelu", tune_prelu},
    {"Relu", tune_relu},
    {"Reshape", tune_reshape},
    {"Squeeze", tune_reshape},
    {"Sub", tune_affine},
    {"Sum", tune_add},
    {"Unsqueeze", tune_reshape},
};

// Tuned kernels give the first output alone, which rules out MaxPool's indices and Dropout's mask.
bool needs_only_first_output(const Node& node) {
  const auto is_extra = [&](const Value* output) {
    return output && output != node.output() && output->is_used();
  };
  return node.output() && std::ranges::none_of(node.outputs(), is_extra);
}

bool covers_all_inputs(const Tuning& tuning, const Node& node, const Constants& constants) {
  return std::ranges::all_of(node.inputs(), [&](const Value* input) {
    return !input || constants.find(input) || std::ranges::count(tuning.operands, input) > 0;
  });
}

}  // namespace

std::optional<Tuning> tune(const Node& node, const Constants& constants) {
  const auto* entry = std::ranges::find_if(kTuners, [&](const auto& tuner) { return node.is(tuner.op); });
  if (entry == std::end(kTuners) || !needs_only_first_output(node)) return std::nullopt;
  try {
    const InputFacts facts(node, constants);
    std::optional<Tuning> tuning = entry->tuner(Operands(node, facts.all()), constants);
    if (tuning && covers_all_inputs(*tuning, node, constants)) return tuning;
  } catch (const NotKnown&) {
    // An operand is set at run time.
  } catch (const Error&) {
    // The reference kernel reports it when the node runs.
  }
  return std::nullopt;
}

const Node* sole_user(const Value& value) {
  if (value.is_output() || value.uses().size() != 1) return nullptr;
  const Node* user = value.uses().front().node;
  return &user->graph() == &value.graph() ? user : nullptr;
}

}  // namespace nnferry::engine
