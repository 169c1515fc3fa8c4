#include "ir/function_index.h"

namespace nnferry {

const Function* FunctionIndex::find(const Node& call) {
  if (functions_.empty()) {
    for (const Function& function : model_.functions)
      functions_.emplace(Identity(function.name, canonical_domain(function.domain), function.overload),
                         &function);
  }
  const auto entry = functions_.find(Identity(call.op_type, canonical_domain(call.domain), call.overload));
  return entry != functions_.end() ? entry->second : nullptr;
}

}  // namespace nnferry
