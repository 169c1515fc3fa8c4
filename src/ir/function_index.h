#pragma once

#include <map>
#include <string_view>
#include <tuple>

#include "ir/model.h"

namespace nnferry {

// An index for Model::find_function, for passes that look up every node of a model with many functions. The
// model's list of functions must not change while it is in use.
class FunctionIndex {
 public:
  explicit FunctionIndex(const Model& model) : model_(model) {}

  const Function* find(const Node& call);
  // Like `find`, but null if the node is a known operator, which takes precedence over a function of its
  // name.
  const Function* callee_of(const Node& node) { return node.schema == nullptr ? find(node) : nullptr; }

 private:
  using Identity = std::tuple<std::string_view, std::string_view, std::string_view>;

  const Model& model_;
  std::map<Identity, const Function*> functions_;  // filled by the first lookup
};

}  // namespace nnferry
