#include "analysis/failing_branches.h"
#include "analysis/inference.h"
#include "simplify/pass.h"

namespace nnferry::simplify {
namespace {

void inline_branch(Edit& edit) {
  if (!edit.node().is("If")) return;
  // Simplified, a branch that must fail would fail already when a runtime loads the model.
  const Graph* only = only_possible_branch(edit.model(), edit.node());
  if (only != nullptr && !is_never_entered(*only)) {
    edit.replace_with(edit.inline_graph(*only, {}));
    return;
  }
  const NodeOperands op(edit.node());
  edit.replace_with(edit.inline_graph(op.graph(op.flag("cond") ? "then_branch" : "else_branch"), {}));
}

}  // namespace

Pass known_branches_pass() {
  return {
      .name = "known-branches",
      .summary = "Replaces an If with one branch, if its condition is known or the other branch must fail",
      .rule = inline_branch};
}

}  // namespace nnferry::simplify
