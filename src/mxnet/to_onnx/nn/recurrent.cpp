#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "mxnet/to_onnx/nn/recurrent_weights.h"
#include "mxnet/to_onnx/shared/axes.h"
#include "mxnet/to_onnx/shared/shape_checks.h"
#include "mxnet/to_onnx/tensor/sequence.h"
#include "mxnet/to_onnx/translation.h"
#include "rewrite/term.h"

namespace nnferry::mxnet {
namespace {

struct CellClip {
  double least;
  double most;
  bool stops_nan;

  static std::optional<CellClip> read(MxNode& n) {
    const bool stops_nan = n.flag("lstm_state_clip_nan");
    if (!n.has("lstm_state_clip_min") && !n.has("lstm_state_clip_max")) return std::nullopt;
    return CellClip{n.real("lstm_state_clip_min"), n.real("lstm_state_clip_max"), stops_nan};
  }

  Term operator()(Term cell) const {
    if (stops_nan) cell = where(cell > least, cell, cell.like(least));
    return cell.apply("Clip", {cell.like(least), cell.like(most)});
  }
};

// The sequence that passes from layer to layer, and the hidden and cell states, each (directions, batch,
// width).
struct LayerValues {
  Term sequence;
  std::vector<Term> states;
};

LayerValues standard_layer(const RnnLayout& layout, std::span<const CellWeights> cells, const LayerValues& in,
                           Value* lengths) {
  Builder& b = in.sequence.builder();
  const auto stacked = [&](Tensor CellWeights::*member, const Ints& shape) {
    std::vector<Tensor> parts;
    for (const CellWeights& cell : cells) parts.push_back(cell.*member);
    return b.constant(chained(parts, joined({layout.directions}, shape)));
  };
  Values inputs = {in.sequence, stacked(&CellWeights::input, cells[0].input.shape()),
                   stacked(&CellWeights::recurrent, cells[0].recurrent.shape()),
                   stacked(&CellWeights::biases, {2 * layout.rows()}),
                   lengths == nullptr ? nullptr : static_cast<Value*>(Term(b, lengths).cast(DType::kInt32))};
  inputs.insert(inputs.end(), in.states.begin(), in.states.end());

  Attributes attributes = {{"hidden_size", layout.hidden}};
  if (layout.directions == 2) attributes.emplace_back("direction", std::string("bidirectional"));
  if (layout.mode == "gru") attributes.emplace_back("linear_before_reset", 1);
  if (layout.mode == "rnn_relu")
    attributes.emplace_back("activations", std::vector<std::string>(layout.directions, "Relu"));
  const std::string op_type = layout.is_lstm() ? "LSTM" : layout.mode == "gru" ? "GRU" : "RNN";
  const Values outputs = b.op_with_outputs(1 + in.states.size(), op_type, inputs, attributes);

  const Term y(b, outputs[0]);
  LayerValues out = {
      layout.directions == 1 ? y.squeeze({1}) : y.transpose({0, 2, 1, 3}).reshape({0, 0, 2 * layout.hidden}),
      {}};
  for (size_t position = 1; position < outputs.size(); ++position)
    out.states.emplace_back(b, outputs[position]);
  return out;
}

// ONNX's LSTM has neither a projection nor cell state clipping, so such a layer is written out as a Scan.
struct ScannedLstm {
  const RnnLayout& layout;
  std::optional<CellClip> clip;
  Value* within_length;  // (time, batch, 1), or null

  // Takes the hidden and cell states, the step's input and its mask. Gives the new states and the output.
  Values step(const CellWeights& weights, const std::vector<Term>& in) const {
    Builder& b = in[0].builder();
    const auto times = [&](Term x, const Tensor& matrix, Value* addend) {
      return x.apply("Gemm", {b.constant(matrix), addend}, {{"transB", 1}});
    };
    const Term bias = Term(b, b.constant(weights.biases)).reduce("ReduceSum", {0}, false);
    const Term gates = times(in[0], weights.recurrent, times(in[2], weights.input, bias));
    const auto gate = [&](int64_t index, const std::string& activation) {
      return gates.slice(1, index * layout.hidden, (index + 1) * layout.hidden).apply(activation);
    };
    const Term kept = gate(2, "Sigmoid") * in[1];
    const Term admitted = gate(0, "Sigmoid");
    Term cell = kept + admitted * gate(3, "Tanh");
    if (clip) cell = (*clip)(cell);
    const Term shown = gate(1, "Sigmoid");
    Term hidden = shown * cell.apply("Tanh");
    if (layout.projection > 0) hidden = times(hidden, weights.projection, nullptr);
    if (within_length == nullptr) return {hidden, cell, hidden};
    return {where(in[3], hidden, in[0]), where(in[3], cell, in[1]), where(in[3], hidden, hidden.like(0))};
  }

  Values scan(const CellWeights& weights, const LayerValues& in, int64_t direction) const {
    Builder& b = in.sequence.builder();
    Values inputs;
    for (const Term& state : in.states) inputs.push_back(state.gather(0, b.integer(direction)));
    inputs.push_back(in.sequence);
    if (within_length != nullptr) inputs.push_back(within_length);
    const auto body = b.subgraph("step", [&](Builder& inner) {
      std::vector<Term> formals;
      for (const Value* input : inputs) {
        const Shape& shape = Builder::shape(input);
        formals.emplace_back(
            inner,
            inner.input("step_input", Fact::tensor(b.dtype(input), Shape(shape.end() - 2, shape.end()))));
      }
      return step(weights, formals);
    });
    const int64_t scanned = std::ssize(inputs) - 2;
    return b.op_with_outputs(3, "Scan", inputs,
                             {{"body", body},
                              {"num_scan_inputs", scanned},
                              {"scan_input_directions", Ints(scanned, direction)},
                              {"scan_output_directions", Ints{direction}}});
  }

  LayerValues layer(std::span<const CellWeights> cells, const LayerValues& in) const {
    Builder& b = in.sequence.builder();
    std::vector<Term> hidden;
    std::vector<Term> cell;
    std::vector<Term> sequences;
    for (int64_t direction = 0; direction < layout.directions; ++direction) {
      const Values outputs = scan(cells[direction], in, direction);
      hidden.push_back(Term(b, outputs[0]).unsqueeze({0}));
      cell.push_back(Term(b, outputs[1]).unsqueeze({0}));
      sequences.emplace_back(b, outputs[2]);
    }
    return {concat(sequences, 2), {concat(hidden, 0), concat(cell, 0)}};
  }
};

Term begin_state(Term state, Term x, int64_t count, int64_t width) {
  unify(state.shape(), {count, x.dim(1), width}, "its state and the shape that it needs");
  return state.cast(x.dtype());
}

NodeOutputs rnn(Builder& b, MxNode& n) {
  n.ignore({"p", "pkeep_", "lstm_q_"});
  const RnnLayout layout = RnnLayout::read(n);
  const std::optional<CellClip> clip = CellClip::read(n);
  require(layout.is_lstm() || !clip, "state clipping is only for mode 'lstm'");
  Term x(b, n.input(0));
  require_rank(x, 3);
  require(is_float(x.dtype()), "it needs floating-point data, but gets {}", x.fact().text());
  const std::vector<CellWeights> cells = unpack_rnn_weights(layout, n.weight(1, unknown_shape(1)), x.dtype());
  require_width(x.dim(2), cells[0].input.dim(1), "features");

  std::vector<Term> begin = {begin_state({b, n.input(2)}, x, std::ssize(cells), layout.output_width())};
  if (layout.is_lstm()) begin.push_back(begin_state({b, n.input(3)}, x, std::ssize(cells), layout.hidden));
  Value* lengths = n.flag("use_sequence_length") ? n.input(2 + begin.size()) : nullptr;
  const bool needs_scan = clip || layout.projection > 0;
  const ScannedLstm scanned = {layout, clip,
                               needs_scan && lengths != nullptr ? within_lengths(b, x, lengths, 0) : nullptr};

  std::vector<std::vector<Term>> final_states(begin.size());
  for (int64_t first = 0; first < std::ssize(cells); first += layout.directions) {
    LayerValues in = {x, {}};
    for (const Term& state : begin) in.states.push_back(state.slice(0, first, first + layout.directions));
    const auto layer = std::span(cells).subspan(first, layout.directions);
    const LayerValues out =
        needs_scan ? scanned.layer(layer, in) : standard_layer(layout, layer, in, lengths);
    x = out.sequence;
    for (size_t kind = 0; kind < begin.size(); ++kind) final_states[kind].push_back(out.states[kind]);
  }

  NodeOutputs outputs(x);
  if (!n.flag("state_outputs")) return outputs;
  outputs.push_back({concat(final_states[0], 0), "state_output"});
  if (layout.is_lstm()) outputs.push_back({concat(final_states[1], 0), "statecell_output"});
  return outputs;
}

Fact rnn_expects(BackwardQuery& node) {
  const RnnLayout layout = RnnLayout::read(node.attributes);
  Shape shape = {Dim::unknown(), Dim::symbol("batch"), Dim::unknown()};
  if (node.position == 0) {
    const std::optional<Ints> sizes = node.weight.sizes();
    if (sizes && sizes->size() == 1) {
      if (const std::optional<int64_t> features = layout.features_for(sizes->front())) shape[2] = *features;
    }
  } else if (node.position == 2 || (node.position == 3 && layout.is_lstm())) {
    shape[0] = Dim(layout.layers) * layout.directions;
    shape[2] = node.position == 2 ? layout.output_width() : layout.hidden;
  } else {
    return {};
  }
  return Fact::tensor(node.weight.dtype, shape);
}

Role rnn_role(const SymbolNode&, size_t position) { return position == 1 ? Role::kWeight : Role::kData; }

Value* parameter_concat(Builder& b, MxNode& n) {
  n.ignore({"num_args"});
  return b.op("Concat", n.inputs(), {{"axis", n.integer("dim", 1)}});
}

}  // namespace

Translations recurrent_translations() {
  return {
      {"RNN", rnn, rnn_expects, rnn_role},
      {"_rnn_param_concat", parameter_concat},
  };
}

}  // namespace nnferry::mxnet
