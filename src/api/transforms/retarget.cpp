#include "api/transforms/retarget.h"

#include <string>
#include <vector>

#include "api/transforms/shape_advice.h"
#include "base/codes.h"
#include "base/error.h"
#include "base/options.h"
#include "base/text.h"

namespace nnferry {

opset::Moved retarget(const Model& model, const opset::Target& target) {
  opset::require_known_names(target, model);
  try {
    return opset::move_model(model, target);
  } catch (const Error& refusal) {
    if (refusal.kind() != ErrorKind::kUnsupported) throw;
    std::vector<std::string> remedies;
    std::vector<Setting> settings;  // of the first remedy, since they are alternatives
    if (const std::optional<int> nearest = opset::nearest_possible_opset(model, target)) {
      remedies.push_back(fmt::format("the {} opset that works is {}",
                                     *nearest > target.opset ? "lowest" : "highest", *nearest));
      settings = {{Option::kOpset, std::to_string(*nearest)}};
    }
    const auto can_move = [&](const Model& narrowed) { return opset::can_move(narrowed, target); };
    if (const std::vector<Setting> shapes = advise_shapes(model, can_move); !shapes.empty()) {
      remedies.push_back(
          fmt::format("opset {} works with fixed sizes, such as {}", target.opset, spell(shapes)));
      if (settings.empty()) settings = shapes;
    }

    std::vector<std::string> needed;
    for (const std::string& name : target.without) {
      opset::Target laxer = target;
      laxer.without.erase(name);
      if (opset::can_move(model, laxer)) needed.push_back(name);
    }
    if (!needed.empty())
      remedies.push_back(fmt::format("it works if {} leaves out {}", Option::kWithout, join(needed, " or ")));

    const std::string lacking =
        target.without.empty()
            ? ""
            : " without " + join(std::vector(target.without.begin(), target.without.end()));
    std::vector<Problem> problems = refusal.problems();
    problems.push_back({.what = fmt::format("the model cannot move to opset {}{}", target.opset, lacking),
                        .remedy = {join(remedies, ", and "), settings},
                        .code = Code::kCannotMove});
    throw Error(refusal.kind(), std::move(problems));
  }
}

}  // namespace nnferry
