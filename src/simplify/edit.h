#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "ops/core/node_operands.h"
#include "rewrite/patch.h"
#include "simplify/simplify.h"

namespace nnferry::simplify {

// What a node rule works on: one node, and a builder for its replacement at the model's own opset.
class Edit : public Patch {
 public:
  Edit(const Model& model, Node& node, const Options& options);

  // How many bytes one change may add to the file.
  int64_t max_growth() const { return options_.max_growth; }
  bool opset_has(std::string_view op_type) const;

  // Whether the target, or without one ONNX Runtime, has the operator for this element type.
  bool runtime_has(std::string_view op_type, DType dtype) const;

  // Fails, and so leaves the node, where the replacement holds an excluded operator or an illegal node.
  std::vector<Node*> replace_with(Values replacements);

  // Each operand becomes an attribute or an input, whichever the model's opset has.
  using Named = std::vector<std::pair<std::string, Tensor>>;
  Value* op_with_operands(const std::string& op_type, Value* data, const Named& operands,
                          Attributes attributes = {});

 private:
  const Options& options_;
};

// The value's producer if it is that standard operator, else null.
const Node* producer_of(const Value* value, std::string_view op_type);
// The same, but only if the value has a single use, in the producer's graph.
const Node* sole_producer_of(const Value* value, std::string_view op_type);

}  // namespace nnferry::simplify
