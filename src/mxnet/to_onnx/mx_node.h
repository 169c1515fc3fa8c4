#pragma once

#include <string>
#include <vector>

#include "mxnet/attributes.h"
#include "rewrite/builder.h"

namespace nnferry::mxnet {

// What a translation sees of one MXNet node: its attributes, and its inputs as ONNX values.
class MxNode : public AttributeReader {
 public:
  // The entry of a label in `inputs` is null.
  MxNode(const Symbol& symbol, const SymbolNode& node, Values inputs, std::vector<std::string>& notes)
      : AttributeReader(node),
        symbol_(symbol),
        inputs_(std::move(inputs)),
        taken_(inputs_.size()),
        notes_(notes) {}

  const Symbol& symbol() const { return symbol_; }

  size_t input_count() const { return inputs_.size(); }
  Value* input(size_t position);
  // All of them; there is at least one.
  Values inputs();
  // These fail unless the input can have this shape. An unknown size in `shape` matches anything.
  Value* input(size_t position, const Shape& shape);
  Value* weight(size_t position, const Shape& shape);

  // Tells the user something, once for the whole model.
  void note(const std::string& text);

  // Fails if the translation left an input or an attribute unused.
  void require_all_used() const;

 private:
  const Symbol& symbol_;
  Values inputs_;
  std::vector<bool> taken_;
  std::vector<std::string>& notes_;
};

}  // namespace nnferry::mxnet
