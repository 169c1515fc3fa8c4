#include "mxnet/to_onnx/translate_graph.h"

#include "base/options.h"
#include "base/text.h"

namespace nnferry::mxnet {
namespace {

// An error without advice of its own is taken to be a shape or type mismatch, so the advice is to give the
// input shapes.
Error with_shape_remedy(const Error& error, const Graph& graph) {
  std::vector<std::string> inputs;
  for (const Port& port : graph.inputs())
    inputs.push_back(quote(port.value->name()) + " is " + port.value->fact.text());
  std::vector<Problem> problems = error.problems();
  for (Problem& problem : problems) {
    if (!problem.remedy.text.empty()) continue;
    problem.remedy = advise("give the shape that the model was made for, with {}", Option::kShape);
    problem.remedy.text += fmt::format(" (now {})", join(inputs));
  }
  return {error.kind(), std::move(problems)};
}

class GraphTranslator {
 public:
  GraphTranslator(Builder& b, const Symbol& symbol, std::vector<std::string>& notes)
      : b_(b), symbol_(symbol), notes_(notes), outputs_(symbol.nodes.size()) {}

  void translate_all(const LiveGraph& live, const Bindings& variables) {
    for (const size_t index : live.variables) outputs_[index] = variables.at(symbol_.nodes[index].name);
    for (const LiveNode& entry : live.operators) translate(entry);
  }

  size_t output_count(size_t node) const { return outputs_[node].size(); }

  void translate(const LiveNode& entry) {
    const SymbolNode& node = symbol_.nodes[entry.index];
    Values inputs;
    for (size_t position = 0; position < node.inputs.size(); ++position) {
      inputs.push_back(entry.roles[position] == Role::kLabel ? nullptr
                                                             : output_at(node.inputs[position]).value);
    }
    MxNode operands(symbol_, node, std::move(inputs), notes_);
    b_.set_scope(node.name);
    try {
      outputs_[entry.index] = entry.translation->translate(b_, operands);
      operands.require_all_used();
    } catch (const Error& error) {
      throw with_shape_remedy(error, b_.graph()).at(node.place());
    }
  }

  Head head(const Edge& edge) const {
    const SymbolNode& node = symbol_.nodes[edge.node];
    const NodeOutput& output = output_at(edge);
    if (node.is_variable()) return {output.value, node.name, edge};
    return {output.value, node.name.empty() ? output.suffix : node.name + "_" + output.suffix, edge};
  }

 private:
  const NodeOutput& output_at(const Edge& edge) const {
    const NodeOutputs& outputs = outputs_[edge.node];
    if (edge.output < outputs.size()) return outputs[edge.output];
    throw Error(ErrorKind::kUnsupported,
                {{symbol_.nodes[edge.node].place(),
                  fmt::format("the graph uses its output {}, but at inference it has {}", edge.output,
                              counted(std::ssize(outputs), "output")),
                  "save the graph without that use"}});
  }

  Builder& b_;
  const Symbol& symbol_;
  std::vector<std::string>& notes_;
  std::vector<NodeOutputs> outputs_;  // by node
};

}  // namespace

std::vector<Head> translate_graph(Builder& b, const LiveGraph& live, const Bindings& variables,
                                  std::vector<std::string>& notes) {
  GraphTranslator translator(b, live.symbol, notes);
  translator.translate_all(live, variables);
  std::vector<Head> heads;
  for (const Edge& edge : live.symbol.heads) heads.push_back(translator.head(edge));
  return heads;
}

std::vector<std::vector<Head>> translate_layers(Builder& b, const LiveGraph& live, const Bindings& variables,
                                                std::vector<std::string>& notes) {
  GraphTranslator translator(b, live.symbol, notes);
  translator.translate_all(live, variables);
  std::vector<std::vector<Head>> layers;
  for (const Edge& edge : live.symbol.heads) {
    std::vector<Head>& heads = layers.emplace_back();
    for (size_t output = 0; output < translator.output_count(edge.node); ++output)
      heads.push_back(translator.head({edge.node, output}));
  }
  return layers;
}

}  // namespace nnferry::mxnet
