#include "api/retarget.h"

#include <string>
#include <vector>

#include "api/shape_advice.h"
#include "base/error.h"
#include "base/text.h"

namespace nnferry {

opset::Moved retarget(const Model& model, const opset::Target& target) {
  opset::require_known_names(target);
  try {
    return opset::move_model(model, target);
  } catch (const Error& refusal) {
    if (refusal.kind() != ErrorKind::kUnsupported) throw;
    std::vector<std::string> remedies;
    if (const std::optional<int> nearest = opset::nearest_possible_opset(model, target)) {
      remedies.push_back(fmt::format("the {} opset that works is {}",
                                     *nearest > target.opset ? "lowest" : "highest", *nearest));
    }
    const auto can_move = [&](const Model& narrowed) { return opset::can_move(narrowed, target); };
    if (const std::optional<std::string> shapes = advise_shapes(model, can_move))
      remedies.push_back(fmt::format("opset {} works with fixed sizes, such as {}", target.opset, *shapes));

    std::vector<std::string> needed;
    for (const std::string& name : target.without) {
      opset::Target laxer = target;
      laxer.without.erase(name);
      if (opset::can_move(model, laxer)) needed.push_back(name);
    }
    if (!needed.empty()) remedies.push_back("it works if --without leaves out " + join(needed, " or "));

    const std::string lacking =
        target.without.empty()
            ? ""
            : " without " + join(std::vector(target.without.begin(), target.without.end()));
    std::vector<Problem> problems = refusal.problems();
    problems.push_back({.what = fmt::format("the model cannot move to opset {}{}", target.opset, lacking),
                        .remedy = join(remedies, ", and ")});
    throw Error(refusal.kind(), std::move(problems));
  }
}

}  // namespace nnferry
