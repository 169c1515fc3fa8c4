#include "mxnet/to_onnx/shared/subgraphs.h"

#include <algorithm>
#include <string>
#include <vector>

#include "base/text.h"
#include "mxnet/to_onnx/translate_graph.h"

namespace nnferry::mxnet {

const Symbol& subgraph_of(const SymbolNode& node, size_t index) {
  require(index < node.subgraphs.size(), "it has {}; it needs at least {}",
          counted(std::ssize(node.subgraphs), "subgraph"), index + 1);
  return node.subgraphs[index];
}

Values translate_subgraph(Builder& b, MxNode& n, size_t index, const Values& inputs) {
  Symbol body = subgraph_of(n.node(), index);
  body.numpy_shapes = n.symbol().numpy_shapes;
  const auto count = std::ranges::count_if(body.nodes, &SymbolNode::is_variable);
  require(count == std::ssize(inputs), "subgraph {} has {}; the node gives it {}", index,
          counted(count, "variable"), inputs.size());

  // Variables are matched by position, and their names may repeat.
  Bindings bindings;
  for (SymbolNode& node : body.nodes) {
    if (!node.is_variable()) continue;
    const size_t position = bindings.size();
    node.name = std::to_string(position);
    bindings[node.name] = inputs[position];
  }
  std::vector<std::string> notes;
  Values outputs;
  for (const Head& head : translate_graph(b, LiveGraph(body), bindings, notes)) outputs.push_back(head.value);
  for (const std::string& note : notes) n.note(note);
  b.set_scope(n.node().name);
  return outputs;
}

Value* translate_part(Builder& b, MxNode& n, const SymbolNode& part, const Values& inputs) {
  const Translation* translation = find_translation(part.op);
  if (translation == nullptr) unsupported("nnferry has no translation for operator {}", quote(part.op));
  std::vector<std::string> notes;
  MxNode operands(n.symbol(), part, inputs, notes);
  Value* result = translation->translate(b, operands).front().value;
  operands.require_all_used();
  for (const std::string& note : notes) n.note(note);
  return result;
}

}  // namespace nnferry::mxnet
