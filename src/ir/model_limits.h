#pragma once

#include <cstdint>
#include <optional>

#include "base/error.h"
#include "ir/model.h"

namespace nnferry {

inline constexpr int64_t kMaxNodes = 10'000'000;

// For a reader that knows the count before it makes the nodes.
void require_node_count(int64_t count);

enum class Functions { kCalled, kAll };

// Why the model cannot be inlined or run: a function that calls itself, or more nodes, subgraph depth or call
// depth than the limits allow once all calls are inlined. It inlines nothing, and visits each node once.
std::optional<Problem> exceeded_limit(const Model& model, Functions which = Functions::kCalled);
// The same as an error.
void require_within_limits(const Model& model);

// Fails past the limits.
int64_t inlined_node_count(const Model& model);

}  // namespace nnferry
