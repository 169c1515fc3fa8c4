#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/error.h"
#include "mxnet/to_onnx/mx_node.h"

namespace nnferry::mxnet {

struct NodeOutput {
  Value* value;
  std::string suffix;  // what list_outputs() puts after the node's name
};

// What a translation returns: one value, or all the node's outputs that exist at inference.
struct NodeOutputs : std::vector<NodeOutput> {
  NodeOutputs() = default;
  NodeOutputs(Value* only, std::string suffix = "output") { push_back({only, std::move(suffix)}); }
};

// With MXNet's default suffixes: "output" for a single value, else "output0", "output1"...
NodeOutputs numbered(const Values& values);

using Translate = std::function<NodeOutputs(Builder&, MxNode&)>;

// What an input is to its operator. A label has no effect on inference.
enum class Role { kData, kWeight, kLabel };

inline Role all_data(const SymbolNode&, size_t) { return Role::kData; }
inline Role data_then_weights(const SymbolNode&, size_t position) {
  return position == 0 ? Role::kData : Role::kWeight;
}
inline Role data_then_label(const SymbolNode&, size_t position) {
  return position == 0 ? Role::kData : Role::kLabel;
}

// A question of backward shape inference, which runs from the consumers to the graph's inputs: what does this
// node expect of one of its inputs?
struct BackwardQuery {
  AttributeReader attributes;
  Fact weight;          // of its second input, if the weights file holds that
  Fact output;          // what its consumers expect
  size_t position = 0;  // of the input that is asked about
};

inline Fact expects_nothing(BackwardQuery&) { return {}; }
inline Fact expects_its_output(BackwardQuery& node) { return node.output; }
// The first input has the shape of the output, and any element type.
inline Fact expects_its_shape(BackwardQuery& node) {
  return node.position == 0 ? Fact::tensor(DType::kUnknown, node.output.shape) : Fact{};
}
inline Fact expects_images(BackwardQuery& node) { return Fact::tensor(node.output.dtype, unknown_shape(4)); }

// One row of a family's table.
struct Translation {
  std::string_view op;
  Translate translate;
  Fact (*expects)(BackwardQuery&) = expects_nothing;  // backward inference for each data input
  Role (*role)(const SymbolNode&, size_t position) = all_data;
};

using Translations = std::vector<Translation>;

// Of all families, sorted by operator.
const Translations& all_translations();
// Null if there is none.
const Translation* find_translation(std::string_view op);

}  // namespace nnferry::mxnet
