#pragma once

// The fused RNN operator's attributes, and the one flat vector in which it keeps all its weights.

#include <optional>
#include <string_view>
#include <vector>

#include "mxnet/to_onnx/mx_node.h"

namespace nnferry::mxnet {

struct RnnLayout {
  std::string_view mode;
  int64_t layers;
  int64_t directions;
  int64_t hidden;
  int64_t projection;  // 0 if there is none
  Ints gate_order;     // for each of ONNX's gates, its index in MXNet's order

  static RnnLayout read(AttributeReader& n);

  bool is_lstm() const { return mode == "lstm"; }
  int64_t rows() const { return std::ssize(gate_order) * hidden; }
  int64_t output_width() const { return projection > 0 ? projection : hidden; }
  // The number of input features for which the flat vector has `count` elements, if there is one.
  std::optional<int64_t> features_for(int64_t count) const;
};

// One direction of one layer, with the gates in ONNX's order.
struct CellWeights {
  Tensor input;       // rows, features
  Tensor recurrent;   // rows, output width
  Tensor projection;  // projection, hidden
  Tensor biases;      // 2, rows
};

// By layer, then by direction. Refuses parameters that are known only at run time.
std::vector<CellWeights> unpack_rnn_weights(const RnnLayout& layout, const Value* parameters, DType dtype);

// The elements of all parts, one after another.
Tensor chained(const std::vector<Tensor>& parts, Ints shape);

}  // namespace nnferry::mxnet
