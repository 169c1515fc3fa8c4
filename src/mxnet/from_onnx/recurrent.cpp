#include <algorithm>

#include "base/text.h"
#include "mxnet/from_onnx/onnx_node.h"
#include "mxnet/from_onnx/shaping.h"

namespace nnferry::mxnet::from_onnx {
namespace {

enum Input : size_t { kX, kWeights, kRecurrence, kBias, kLengths, kInitialH, kInitialC, kPeepholes };

struct Cell {
  std::string mode;
  Ints gates;  // for each of MXNet's gates, its index in ONNX's order
  std::vector<std::string> activations;
};

Cell cell_of(const OnnxNode& n) {
  if (n.node().is("LSTM")) return {"lstm", {0, 2, 3, 1}, {"sigmoid", "tanh", "tanh"}};
  if (n.node().is("GRU")) return {"gru", {1, 0, 2}, {"sigmoid", "tanh"}};
  const std::vector<std::string> stated = n.texts("activations");
  if (!stated.empty() && lowercase(stated[0]) == "relu") return {"rnn_relu", {0}, {"relu"}};
  return {"rnn_tanh", {0}, {"tanh"}};
}

void require_fusable(const OnnxNode& n, const Cell& cell, const Dim& steps) {
  const std::vector<std::string> stated = n.texts("activations");
  for (size_t i = 0; i < stated.size(); ++i) {
    if (lowercase(stated[i]) != cell.activations[i % cell.activations.size()])
      unsupported("MXNet's RNN has no activation {} there", quote(stated[i]));
  }
  if (n.has("clip") || n.flag("input_forget")) unsupported("MXNet's RNN neither clips nor couples its gates");
  if (n.has_input(kPeepholes) &&
      std::ranges::any_of(n.constant(kPeepholes).as<float>(), [](float weight) { return weight != 0; }))
    unsupported("MXNet's RNN has no peepholes");
  if (cell.mode == "gru" && !n.flag("linear_before_reset"))
    unsupported("MXNet's GRU applies the reset gate after the product");
  if (!n.has_input(kLengths)) return;
  const std::vector<Dim> lengths = n.dims("sequence_lens");
  if (std::ranges::count(lengths, steps) != std::ssize(lengths))
    unsupported("on a CPU, MXNet's RNN takes no sequence lengths");
}

// One vector: the input and hidden weights of each direction, and then their biases.
Tensor packed_parameters(const OnnxNode& n, const Cell& cell, int64_t directions, int64_t hidden) {
  const int64_t gates = std::ssize(cell.gates);
  std::vector<float> packed;
  const auto append = [&](const Tensor& tensor, int64_t part, int64_t parts) {
    const Elements<float> values = tensor.as<float>();
    const int64_t gate_size = tensor.size() / parts / gates;
    for (const int64_t gate : cell.gates) {
      const auto first = values.begin() + (part * gates + gate) * gate_size;
      packed.insert(packed.end(), first, first + gate_size);
    }
  };
  for (int64_t direction = 0; direction < directions; ++direction) {
    append(n.constant(kWeights), direction, directions);
    append(n.constant(kRecurrence), direction, directions);
  }
  const Tensor bias =
      n.has_input(kBias) ? n.constant(kBias) : Tensor::zeros(DType::kFloat, {directions, 2 * gates * hidden});
  for (int64_t part = 0; part < 2 * directions; ++part) append(bias, part, 2 * directions);
  return Tensor::vector(std::move(packed));
}

Syms recurrent(const OnnxNode& n, const char*) {
  const Cell cell = cell_of(n);
  const bool batch_first = n.flag("layout");
  require_fusable(n, cell, n.shape(kX)[batch_first ? 1 : 0]);
  const int64_t directions = n.constant(kRecurrence).dim(0);
  const int64_t hidden = n.constant(kRecurrence).dim(2);

  const auto swapped = [&](const Sym& x) {
    return batch_first ? x.apply("transpose", {{"axes", Ints{1, 0, 2}}}) : x;
  };
  const auto in_order = [&](const Sym& x) {
    return n.text("direction") == "reverse" ? x.apply("reverse", {{"axis", Ints{0}}}) : x;
  };
  const auto state = [&](Input position) {
    if (n.has_input(position)) return swapped(n.sym(position));
    return filled(n.builder(), {directions, n.shape(kX)[batch_first ? 0 : 1], hidden}, 0, DType::kFloat);
  };
  Syms operands = {n.builder().constant(packed_parameters(n, cell, directions, hidden)), state(kInitialH)};
  if (cell.mode == "lstm") operands.push_back(state(kInitialC));
  const MxAttributes attributes = {{"mode", cell.mode},
                                   {"state_size", hidden},
                                   {"num_layers", 1},
                                   {"bidirectional", directions == 2},
                                   {"state_outputs", true}};
  const Sym joint = in_order(swapped(n.float_sym(kX))).apply("RNN", attributes, operands);

  const Sym y = in_order(joint).apply("Reshape", {{"shape", Ints{0, 0, directions, hidden}}});
  return {y.apply("transpose", {{"axes", batch_first ? Ints{1, 0, 2, 3} : Ints{0, 2, 1, 3}}}),
          swapped(joint.output(1, y.dtype)), swapped(joint.output(2, y.dtype))};
}

constexpr Translation kRecurrentTranslations[] = {
    {"GRU", recurrent},
    {"LSTM", recurrent},
    {"RNN", recurrent},
};

}  // namespace

Translations recurrent_translations() { return kRecurrentTranslations; }

}  // namespace nnferry::mxnet::from_onnx
