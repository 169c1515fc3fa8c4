#include "simplify/pass.h"

namespace nnferry::simplify {
namespace {

void inline_branch(Edit& edit) {
  if (!edit.node().is("If")) return;
  const NodeOperands op(edit.node());
  edit.replace_with(edit.inline_graph(op.graph(op.flag("cond") ? "then_branch" : "else_branch"), {}));
}

}  // namespace

Pass known_branches_pass() {
  return {.name = "known-branches",
          .summary = "Replaces an If whose condition is known with the branch that it takes",
          .rule = inline_branch};
}

}  // namespace nnferry::simplify
