#pragma once

#include <span>
#include <string_view>

#include "simplify/edit.h"

namespace nnferry::simplify {

// A pass has a rule for single nodes, or a function for a whole graph. Both may rely on the inferred facts,
// and must keep them valid. A value that keeps its name must keep its contents, since verification compares
// by name.
struct Pass {
  std::string_view name;  // for --skip
  std::string_view summary;
  // Replaces the node or leaves it. Throwing NotKnown or an Error leaves it too.
  void (*rule)(Edit&) = nullptr;
  // Whether it changed anything. It is called for each subgraph by itself.
  bool (*whole_graph)(const Model&, Graph&, const Options&) = nullptr;
};

// In the order in which they run. Each has a file of its own, and passes.inc lists them.
std::span<const Pass> all_passes();

}  // namespace nnferry::simplify
