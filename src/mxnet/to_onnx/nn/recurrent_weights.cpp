#include "mxnet/to_onnx/nn/recurrent_weights.h"

#include <string>
#include <utility>

#include "base/error.h"
#include "base/options.h"
#include "base/text.h"

namespace nnferry::mxnet {
namespace {

// The flat parameter vector as a constant. Gluon does not store it, but concatenates it in the graph from the
// individual weights.
Tensor stored_vector(const Value* parameters, DType dtype) {
  const Node* join = parameters->producer();
  const bool is_joined = join != nullptr && join->op_type == "Concat";
  std::vector<Tensor> parts;
  int64_t count = 0;
  for (size_t position = 0; position < (is_joined ? join->inputs().size() : 1); ++position) {
    const Value* part = is_joined ? join->inputs()[position] : parameters;
    while (!part->fact.constant) {
      const Node* producer = part->producer();
      if (producer == nullptr || (producer->op_type != "Reshape" && producer->op_type != "Identity")) {
        unsupported(
            "its parameters come from {}, which is not a stored weight; save them in the .params file",
            quote(part->name()));
      }
      part = producer->inputs()[0];
    }
    parts.push_back(part->fact.constant->cast(dtype));
    count += parts.back().size();
  }
  return chained(parts, {count});
}

class Unpacker {
 public:
  Unpacker(const RnnLayout& layout, Tensor flat) : layout_(layout), flat_(std::move(flat)) {}

  Tensor matrix(int64_t rows, int64_t columns) {
    const int64_t length = raw_size(flat_.dtype(), rows * columns);
    const std::string_view bytes = flat_.bytes().substr(offset_, length);
    offset_ += length;
    return Tensor::from_bytes(flat_.dtype(), {rows, columns}, Bytes::adopt(std::string(bytes)));
  }

  Tensor gates(int64_t columns) {
    std::vector<Tensor> stored;
    while (stored.size() < layout_.gate_order.size()) stored.push_back(matrix(layout_.hidden, columns));
    std::vector<Tensor> ordered;
    for (const int64_t gate : layout_.gate_order) ordered.push_back(stored[gate]);
    return chained(ordered, {layout_.rows(), columns});
  }

 private:
  const RnnLayout& layout_;
  Tensor flat_;
  size_t offset_ = 0;
};

}  // namespace

RnnLayout RnnLayout::read(AttributeReader& n) {
  RnnLayout layout = {.mode = n.choice("mode", {"rnn_relu", "rnn_tanh", "lstm", "gru"}),
                      .layers = n.positive("num_layers"),
                      .directions = n.flag("bidirectional") ? 2 : 1,
                      .hidden = n.positive("state_size"),
                      .projection = n.has("projection_size") ? n.positive("projection_size") : 0,
                      .gate_order = {0}};
  if (layout.is_lstm()) layout.gate_order = {0, 3, 1, 2};
  if (layout.mode == "gru") layout.gate_order = {1, 0, 2};
  require(layout.is_lstm() || layout.projection == 0, "projection_size is only for mode 'lstm'");
  return layout;
}

std::optional<int64_t> RnnLayout::features_for(int64_t count) const {
  if (layers > count || hidden > count || projection > count) return std::nullopt;
  const int64_t per_feature = directions * rows();
  const int64_t per_layer = checked_add(checked_multiply(per_feature, output_width() + 2),
                                        checked_multiply(directions * projection, hidden));
  const int64_t per_link = checked_multiply(per_feature, directions * output_width());
  const int64_t rest =
      count - checked_add(checked_multiply(layers, per_layer), checked_multiply(layers - 1, per_link));
  if (rest <= 0 || rest % per_feature != 0) return std::nullopt;
  return rest / per_feature;
}

std::vector<CellWeights> unpack_rnn_weights(const RnnLayout& layout, const Value* parameters, DType dtype) {
  const Tensor flat = stored_vector(parameters, dtype);
  const std::optional<int64_t> features = layout.features_for(flat.size());
  require(features.has_value(),
          "its {} parameters fit no input for these layers; give the .params file that was saved with this "
          "graph, with {}",
          flat.size(), Option::kParams);

  Unpacker next(layout, flat);
  std::vector<CellWeights> cells(layout.layers * layout.directions);
  for (int64_t index = 0; index < std::ssize(cells); ++index) {
    const bool is_first_layer = index < layout.directions;
    cells[index].input = next.gates(is_first_layer ? *features : layout.directions * layout.output_width());
    cells[index].recurrent = next.gates(layout.output_width());
    if (layout.projection > 0) cells[index].projection = next.matrix(layout.projection, layout.hidden);
  }
  for (CellWeights& cell : cells) cell.biases = chained({next.gates(1), next.gates(1)}, {2, layout.rows()});
  return cells;
}

Tensor chained(const std::vector<Tensor>& parts, Ints shape) {
  std::string bytes;
  for (const Tensor& part : parts) bytes += part.bytes();
  return Tensor::from_bytes(parts.front().dtype(), std::move(shape), Bytes::adopt(std::move(bytes)));
}

}  // namespace nnferry::mxnet
