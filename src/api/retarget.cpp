#include "api/retarget.h"

#include "base/error.h"

namespace nnferry {

opset::Moved retarget(const Model& model, const opset::Target& target) {
  opset::require_known_names(target);
  try {
    return opset::move_model(model, target);
  } catch (const Error& refusal) {
    if (refusal.kind() != ErrorKind::kUnsupported) throw;
    std::vector<Problem> problems = refusal.problems();
    Problem verdict = {.what = fmt::format("the model cannot move to opset {}", target.opset)};
    if (const std::optional<int> nearest = opset::nearest_possible_opset(model, target)) {
      verdict.remedy = fmt::format("the {} opset that works is {}",
                                   *nearest > target.opset ? "lowest" : "highest", *nearest);
    }
    problems.push_back(std::move(verdict));
    throw Error(refusal.kind(), std::move(problems));
  }
}

}  // namespace nnferry
