#include "support/simplified.h"

#include "ir/clone.h"
#include "support/rewrites.h"
#include "support/text_model.h"

namespace nnferry {

std::string simplified(std::string_view graph, int opset, const simplify::Options& options) {
  Model original = model_from(graph, opset);
  Model result = clone(original);
  simplify::simplify_model(result, options);
  if (std::string fault = fault_of_rewrite(original, result); !fault.empty()) return fault;
  return operators_of(*result.graph);
}

}  // namespace nnferry
