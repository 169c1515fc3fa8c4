#include "edits/port_nodes.h"

#include <algorithm>

#include "edits/port_names.h"
#include "ops/tensor/movement.h"
#include "rewrite/builder.h"

namespace nnferry::edits {
namespace {

Value* cast_to(Builder& b, Value* value, DType type) {
  return value->fact.dtype == type ? value : b.op("Cast", {value}, {{"to", static_cast<int>(type)}});
}

Value* channel_constant(Builder& b, const std::vector<double>& numbers, const PortEdit& edit, DType type,
                        const std::string& role) {
  Ints shape;
  if (numbers.size() > 1) {
    shape.assign(edit.before.shape->size(), 1);
    shape[edit.channel_axis] = std::ssize(numbers);
  }
  return b.constant(Tensor::of(shape, numbers).cast(type), edit.name + "/" + role);
}

Value* normalize(Builder& b, Value* x, const PortEdit& edit) {
  const auto& [name, means, deviations] = *edit.normalization;
  const DType type = x->fact.dtype;
  if (std::ranges::count(means, 0.0) < std::ssize(means))
    x = b.op("Sub", {x, channel_constant(b, means, edit, type, "mean")});
  if (std::ranges::count(deviations, 1.0) < std::ssize(deviations))
    x = b.op("Div", {x, channel_constant(b, deviations, edit, type, "deviation")});
  return x;
}

void edit_input(Builder& b, const PortEdit& edit) {
  Graph& graph = b.graph();
  const size_t position = port_named(graph.inputs(), edit.name) - graph.inputs().data();
  Value* input = graph.input(position);
  Value* stand_in = graph.add_value("");  // holds the old uses while the new nodes are built
  input->replace_uses_with(stand_in);
  graph.input_declaration(position).type = edit.after();
  input->declared.reset();
  input->fact = Fact::declared(edit.after());

  // In 16 bits, subtracting the mean would lose most digits.
  const bool needs_more_digits = edit.normalization && bit_width(edit.before.dtype) < 32;
  Value* x = cast_to(b, input, needs_more_digits ? DType::kFloat : edit.before.dtype);
  if (edit.layout) x = b.op("Transpose", {x}, {{"perm", inverse_of(edit.permutation())}});
  if (edit.normalization) x = normalize(b, x, edit);
  stand_in->replace_uses_with(cast_to(b, x, edit.before.dtype));
}

void edit_output(Builder& b, const PortEdit& edit) {
  Graph& graph = b.graph();
  Value* inner = port_named(graph.outputs(), edit.name)->value;
  if (inner->fact.dtype == DType::kUnknown) inner->fact = Fact::declared(edit.before);
  inner->rename(graph.fresh_name(edit.name + "/original"));
  // Only a declaration tells the type of what an unknown operator gives.
  if (inner->producer() != nullptr && inner->producer()->schema == nullptr)
    inner->declared = std::make_shared<const Declaration>(Declaration{edit.before});

  Value* y = edit.layout ? b.op("Transpose", {inner}, {{"perm", edit.permutation()}}) : inner;
  y = cast_to(b, y, edit.dtype);
  y->rename(edit.name);
  for (size_t position = 0; position < graph.outputs().size(); ++position) {
    if (graph.output(position) != inner) continue;
    graph.set_output(position, y);
    graph.output_declaration(position).type = edit.after();
  }
}

}  // namespace

void edit_port(Model& model, const PortEdit& edit) {
  Graph& graph = *model.graph;
  Node* first = graph.node_count() > 0 ? &*graph.nodes().begin() : nullptr;
  Builder b(model, graph, static_cast<int>(imported_opset(model.opsets).value()),
            edit.is_input ? first : nullptr);
  b.set_scope(edit.name);
  std::erase_if(graph.stray_declarations,
                [&](const StrayDeclaration& stray) { return stray.name == edit.name; });
  edit.is_input ? edit_input(b, edit) : edit_output(b, edit);
}

}  // namespace nnferry::edits
