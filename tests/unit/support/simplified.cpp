#include "support/simplified.h"

#include "api/verified.h"
#include "ir/clone.h"
#include "support/text_model.h"

namespace nnferry {

std::string simplified(std::string_view graph, int opset, const simplify::Options& options) {
  Model original = model_from(graph, opset);
  Model result = clone(original);
  simplify::simplify_model(result, options);
  verify_rewrite(original, result, std::nullopt, Running::kRun);
  return operators_of(*result.graph);
}

}  // namespace nnferry
