#include "ir/value.h"

#include "ir/graph.h"

namespace nnferry {
namespace {

// Passes usually replace neighbouring outputs in turn, so the search starts at the last position found.
size_t position_among_outputs(const Graph& graph, const Value* output) {
  thread_local size_t last_found = 0;
  const size_t count = graph.outputs().size();
  const size_t start = last_found % count;
  for (size_t distance = 0;; ++distance) {
    for (const size_t position : {(start + distance) % count, (start + count - distance) % count}) {
      if (graph.output(position) == output) return last_found = position;
    }
  }
}

}  // namespace

void Value::rename(std::string name) {
  name_ = std::move(name);
  graph_->note_name(name_);
}

Tensor Value::initial_tensor() const {
  return initializer ? initializer->tensor : to_dense(*sparse_initializer);
}

void Value::replace_uses_with(Value* other) {
  if (other == this) return;
  while (!uses_.empty()) uses_.back().node->set_input(uses_.back().position, other);
  while (!output_of_.empty()) {
    Graph& graph = *output_of_.back();
    graph.set_output(position_among_outputs(graph, this), other);
  }
}

}  // namespace nnferry
