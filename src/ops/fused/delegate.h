#pragma once

#include <map>
#include <string_view>

#include "ops/core/operator.h"

namespace nnferry {

// Treats a node as one of another operator, which has the same attributes and input positions, with some
// inputs replaced. Only the first output is returned.
class Delegate {
 public:
  Delegate(const Operands& op, std::string_view domain, std::string_view name);

  Shape output_shape(const Operands& op, const std::map<size_t, Shape>& replaced) const;
  Tensor run(const Eval& c, const std::map<size_t, Tensor>& replaced) const;

 private:
  const Node* node_;
  const Operator* operator_;
};

}  // namespace nnferry
