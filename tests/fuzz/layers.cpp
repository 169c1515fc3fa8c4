#include "layers.h"

#include <algorithm>
#include <string>
#include <vector>

#include "analysis/inference.h"
#include "base/error.h"
#include "formats/onnx_text/onnx_text.h"
#include "ir/clone.h"
#include "ir/traversal.h"

namespace nnferry::fuzzing {
namespace {

constexpr int kLeastOpset = 21;

// Nodes that make y of x, of a twin with x's shape, and of the weights w0, w1... with these shapes. The first
// axis of x is `batch`, the second `channels` and the last `width`. The other numbers are drawn.
struct Layer {
  std::string nodes;
  std::vector<std::string> weights;
};

const Layer kLayers[] = {
    {"y = Conv<pads=[{pad},{pad},{pad},{pad}], strides=[{step},{step}]>(x, w0, w1)",
     {"{filters},{channels},{taps},{taps}", "{filters}"}},
    {"y = Conv<pads=[1,1,1,1]>(x, w0)", {"{channels},{channels},3,3"}},
    {"y = Conv(x, w0)", {"{filters},{channels},1,1"}},
    {"y = Conv<pads=[{pad},1,1,{pad}], strides=[{step},{step}], group={channels}>(x, w0)",
     {"{channels},1,{taps},{taps}"}},
    {"y = Conv<pads=[{pad},0], dilations=[{step}]>(x, w0)", {"{filters},{channels},{taps}"}},
    {"y = ConvTranspose<strides=[{step},{step}], pads=[{pad},0,0,{pad}]>(x, w0)",
     {"{channels},{filters},{taps},{taps}"}},
    {"y = ConvTranspose<strides=[{step},2], group={channels}>(x, w0)", {"{channels},1,{taps},{taps}"}},
    {"y = ConvTranspose<strides=[{step}]>(x, w0)", {"{channels},{filters},{taps}"}},
    {"y = BatchNormalization(x, w0, w0, w0, w0)", {"{channels}"}},
    {"y = InstanceNormalization(x, w0, w0)", {"{channels}"}},
    {"y = LayerNormalization(x, w0, w0)", {"{width}"}},
    {"y = Relu(x)"},
    {"y = PRelu(x, w0)", {"{channels},1,1"}},
    {"gate = Sigmoid(x) y = Mul(x, gate)"},
    {"y = Add(x, twin)"},
    {"y = Add(x, w0)", {"{width}"}},
    {"y = Mul(x, w0)", {"{channels},1,1"}},
    {"y = Concat<axis=1>(x, twin)"},
    {"y = Concat<axis={axis}>(twin, x)"},
    {"other, y = Split<axis={axis}, num_outputs=2>(x)"},
    {"y = Transpose<perm=[0,2,3,1]>(x)"},
    {"y = Transpose<perm=[0,3,1,2]>(x)"},
    {"y = Transpose<perm=[0,2,1]>(x)"},
    {"to = Constant<value_ints=[{batch},-1,{width}]>() y = Reshape(x, to)"},
    {"to = Constant<value_ints=[{batch},{channels},1,-1]>() y = Reshape(x, to)"},
    {"pads = Constant<value_ints=[0,0,{pad},1,0,0,1,{pad}]>() y = Pad(x, pads)"},
    {"y = MaxPool<kernel_shape=[{taps},{taps}], strides=[{step},{step}], ceil_mode=1>(x)"},
    {"y = AveragePool<kernel_shape=[3,3], pads=[{pad},1,1,{pad}]>(x)"},
    {"y = GlobalAveragePool(x)"},
    {R"(to = Constant<value_floats=[1.0,1.0,{step}.0,1.5]>() y = Resize<mode="linear">(x, , to))"},
    {"axes = Constant<value_ints=[{axis}]>() y = ReduceMean(x, axes)"},
    {"y = Softmax<axis={axis}>(x)"},
    {"y = MatMul(x, w0)", {"{width},{filters}"}},
    {"keys = Transpose<perm=[0,2,1]>(twin) s = MatMul(x, keys) p = Softmax(s) y = MatMul(p, twin)"},
    {"y = GRU<hidden_size=5>(x, w0, w1)", {"1,15,{width}", "1,15,5"}},
    {"y = LSTM<hidden_size=5>(x, w0, w1)", {"1,20,{width}", "1,20,5"}},
};

// The weights are computed, so that large ones fit into a small file.
Model layer_for(const Ints& shape, Dice& dice) {
  const Layer& layer = dice.among(kLayers);
  std::string nodes;
  for (size_t i = 0; i < layer.weights.size(); ++i) {
    nodes += fmt::format(
        "s{0} = Constant<value_ints=[{1}]>() half{0} = Constant<value_float=0.5>() w{0} = Expand(half{0}, "
        "s{0}) ",
        i, layer.weights[i]);
  }
  constexpr int kFilters[] = {1, 2, 3, 4, 6, 8, 16, 17, 32, 70, 300};
  nodes = fmt::format(fmt::runtime(nodes + layer.nodes), fmt::arg("batch", shape[0]),
                      fmt::arg("channels", shape[1]), fmt::arg("width", shape.back()),
                      fmt::arg("filters", dice.among(kFilters)), fmt::arg("taps", 1 + dice.below(7)),
                      fmt::arg("step", 1 + dice.below(3)), fmt::arg("pad", dice.below(3)),
                      fmt::arg("axis", dice.below(std::ssize(shape))));
  return parse_onnx_text(
      fmt::format(R"(<opset_import: ["": {}]> layer (x, twin) => (y) {{ {} }})", kLeastOpset, nodes));
}

// Floats of fixed sizes and two axes or more, but not the weights of earlier layers.
Values activations_of(const Graph& graph) {
  Values values = graph.required_inputs();
  for (const Node& node : graph.nodes()) {
    if (!node.is("Expand")) values.push_back(node.output());
  }
  std::erase_if(values, [](const Value* value) {
    return value == nullptr || value->fact.dtype != DType::kFloat || !value->fact.sizes() ||
           value->fact.rank() < 2;
  });
  return values;
}

}  // namespace

void append_layer(Model& model, Dice& dice) {
  Graph& graph = *model.graph;
  set_opset(model.opsets, "", std::max<int64_t>(imported_opset(model.opsets).value_or(0), kLeastOpset));
  resolve_operators(model);
  sort_nodes(graph);
  require(infer_facts(model).empty(), "the model is not valid");
  Values values = activations_of(graph);
  require(!values.empty(), "no value can take a layer");
  Value* x = dice.one_in(3) ? dice.among(values) : values.back();
  std::erase_if(values, [&](const Value* value) { return value->fact.sizes() != x->fact.sizes(); });

  const Model layer = layer_for(*x->fact.sizes(), dice);
  Cloner cloner;
  cloner.rename_with("l");
  cloner.map(layer.graph->input(0), x);
  cloner.map(layer.graph->input(1), dice.among(values));
  const std::vector<Node*> added = cloner.copy_contents(*layer.graph, graph);
  try {
    for (Node* node : added) infer_facts(model, *node);
  } catch (const Error&) {
    for (auto node = added.rbegin(); node != added.rend(); ++node) graph.erase(**node);
    throw;
  }
  // An output is not fused into what reads it.
  if (!graph.outputs().empty() && graph.outputs().back().value == x)
    graph.remove_output(graph.outputs().size() - 1);
  graph.add_output(cloner.copy_of(layer.graph->output(0)));
}

}  // namespace nnferry::fuzzing
