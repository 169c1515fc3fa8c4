#include "ops/traits/query.h"

#include "ops/core/registry.h"

namespace nnferry {

const Traits& traits_of(const Node& node) {
  static constexpr Traits kUnknown;
  const Operator* op = find_operator(node.schema);
  return op != nullptr ? op->traits : kUnknown;
}

}  // namespace nnferry
