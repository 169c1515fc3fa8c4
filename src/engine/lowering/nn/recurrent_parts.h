#pragma once

#include <optional>

#include "engine/bind/stage_builder.h"
#include "ops/nn/recurrent.h"
#include "runtime/steps/gemm/recurrence.h"

// What the lowerings of float and of quantized recurrent layers share.
namespace nnferry::engine {

// The number of time steps and the batch size are set when binding.
OrDecline<runtime::Recur> recurrent_step(const Recurrent& op, int64_t hidden);

struct RecurrentBiases {
  Weights shift;      // of the product with the input
  Weights candidate;  // the recurrent bias that a GRU's reset gate scales
};

RecurrentBiases split_biases(const runtime::Recur& recur, const Tensor* tensor);

std::optional<Decline> check_plain_gates(const Recurrent& op, const Node& node, const Constants& constants);
std::optional<Decline> check_recurrent_inputs(const StageBuilder& stage, const Node& node);

// Scratch memory of that size stands in for an omitted output.
runtime::Slot output_or_scratch(StageBuilder& stage, const Node& node, size_t position, int64_t size);

Lowering recurrent_lowering(const Node& node, Bind bind);

}  // namespace nnferry::engine
