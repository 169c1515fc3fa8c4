#include "support/text_model.h"

#include "analysis/inference.h"
#include "base/text.h"
#include "formats/onnx_text/onnx_text.h"
#include "ir/traversal.h"
#include "support/seeds.h"

namespace nnferry {

Model model_from(std::string_view graph, int opset) {
  Model model = parse_onnx_text(fmt::format(R"(<ir_version: {}, opset_import: ["": {}, "local": 1]> {})",
                                            std::max(ir_version_for(opset), 8), opset, graph));
  record_seed(model);
  infer_facts(model);
  return model;
}

Value& value_named(const Model& model, std::string_view name) {
  Values values = model.graph->initializers();
  for (const Port& port : model.graph->inputs()) values.push_back(port.value);
  for_each_node(model, [&](const Node& node) {
    values.insert(values.end(), node.outputs().begin(), node.outputs().end());
  });
  for (Value* value : values) {
    if (value != nullptr && value->name() == name) return *value;
  }
  fail("the model has no value {}", quote(name));
}

std::string operators_of(const Graph& graph) {
  std::vector<std::string> names;
  for (const Node& node : graph.nodes()) names.push_back(node.op_type);
  return join(names, " ");
}

}  // namespace nnferry
