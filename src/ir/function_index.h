#pragma once

#include <map>
#include <string_view>
#include <tuple>

#include "ir/model.h"

namespace nnferry {

// Answers as Model::find_function does, for a pass that asks at every node of a model with many functions.
// The model's list of functions must not change meanwhile.
class FunctionIndex {
 public:
  explicit FunctionIndex(const Model& model) : model_(model) {}

  const Function* find(const Node& call);
  // Null also where the node is an operator, which wins over a function of its name.
  const Function* callee_of(const Node& node) { return node.schema == nullptr ? find(node) : nullptr; }

 private:
  using Identity = std::tuple<std::string_view, std::string_view, std::string_view>;

  const Model& model_;
  std::map<Identity, const Function*> functions_;  // filled at the first question
};

}  // namespace nnferry
