#include "ir/value.h"

#include "ir/graph.h"

namespace nnferry {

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
    for (size_t position = 0; position < graph.outputs().size(); ++position) {
      if (graph.output(position) == this) graph.set_output(position, other);
    }
  }
}

}  // namespace nnferry
