#include "verify/static/validity.h"

#include <set>
#include <string_view>
#include <utility>

#include "analysis/checker.h"
#include "analysis/inference.h"
#include "base/codes.h"
#include "rewrite/shadowed_names.h"

namespace nnferry {
namespace {

// ONNX Runtime rejects two nodes of one name. A new node is named after its output, which may since have
// been renamed, so a later change can choose that name again.
void rename_repeated_nodes(Graph& graph) {
  std::set<std::string> taken;
  for (Node& node : graph.nodes()) {
    while (!node.name.empty() && !taken.insert(node.name).second) node.name = graph.fresh_name(node.name);
    for (Graph* subgraph : node.subgraphs()) rename_repeated_nodes(*subgraph);
  }
}

}  // namespace

Validity validity_of(Model& original, Model& result) {
  rename_shadowing_values(*result.graph);
  if (&original != &result) rename_repeated_nodes(*result.graph);
  // The rewrite may have changed the opset, so look each operator up again.
  resolve_operators(result);
  const std::vector<Problem> found = check_model(result).violations;
  std::vector<Problem> inherited = found;
  if (&original != &result && found.empty()) update_facts(original);
  if (&original != &result && !found.empty()) inherited = check_model(original).violations;

  // A violation is inherited if its text or its node matches one of the original's, since a rewrite may
  // rename the node or change its operator.
  std::set<std::string_view> old_faults;
  std::set<std::string_view> old_nodes;
  for (const Problem& old : inherited) {
    old_faults.insert(old.what);
    if (!old.where.op.empty()) old_nodes.insert(old.where.node);
  }
  const char* holds = found.empty() ? "it is valid ONNX, with types and shapes that fit throughout"
                                    : "it breaks no rule of ONNX that the original keeps";
  Validity validity = {.finding = {.what = holds, .code = Code::kValid}};
  for (const Problem& violation : found) {
    const bool is_at_old_node = !violation.where.op.empty() && old_nodes.contains(violation.where.node);
    const bool is_old = is_at_old_node || old_faults.contains(violation.what);
    std::vector<Problem>& violations = is_old ? validity.inherited_violations : validity.new_violations;
    violations.push_back(violation.after("the result would not be valid ONNX: "));
    violations.back().code = Code::kInvalidResult;
  }
  return validity;
}

}  // namespace nnferry
