#include "api/transforms/lost_kernels.h"

#include <set>
#include <string>

#include "base/codes.h"
#include "base/options.h"
#include "ir/traversal.h"
#include "target/catalog.h"
#include "target/legality.h"

namespace nnferry {

std::vector<Problem> kernels_lost_in_move(const Model& before, const Model& after) {
  const target::Profile& profile = target::onnxruntime_profile();
  // The profile knows nothing of later opsets.
  if (!profile.opsets.at("").contains(imported_opset(after.opsets).value_or(0))) return {};

  std::set<std::string> loaded;
  for_each_node(before, [&](const Node& node) {
    if (node.schema != nullptr && target::has_operator(profile, *node.schema)) loaded.insert(node.op_type);
  });
  std::vector<Problem> notes;
  for_each_node(after, [&](const Node& node) {
    if (node.schema == nullptr || node.is("Constant") || target::has_operator(profile, *node.schema) ||
        loaded.erase(node.op_type) == 0)
      return;
    notes.push_back(
        {node.place(),
         fmt::format("ONNX Runtime {} has no kernel for this version, though it has for the source's",
                     profile.version),
         advise("to load the model there, use {}", Option::kTarget, profile.runtime), Code::kNotLegal});
  });
  return notes;
}

}  // namespace nnferry
