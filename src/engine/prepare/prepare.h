#pragma once

#include <optional>

#include "engine/lowering/decline.h"
#include "ir/model.h"

namespace nnferry::engine {

// A copy of a runnable model in which more nodes reach optimized kernels: local functions and known branches
// are inlined, float16 is computed in float, quantized values stay bytes, and composite operators that no
// rule takes are decomposed. Nothing if the model needs none of that, or if it fails, which `notes` then
// says. The copy can be run but not saved: its nodes may be of different opsets.
std::optional<Model> prepare(const Model& model, Notes& notes);

// Inlines the branch of each If whose condition is known, and drops casts that change nothing. The facts must
// be set.
void make_static_choices(const Model& model, Graph& graph);

// Rearranges QuantizeLinear and DequantizeLinear, without changing any result, so that values stay bytes for
// as long as they can. The facts must be set.
void keep_values_quantized(const Model& model, Graph& graph);

// Makes nodes on float16 compute in float. Values are rounded only where they leave their graph, at a Cast,
// and before an operator that needs the type. The facts must be set.
void widen_float16(const Model& model, Graph& graph, Notes& notes);

}  // namespace nnferry::engine
