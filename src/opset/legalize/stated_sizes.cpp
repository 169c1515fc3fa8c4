#include "opset/legalize/stated_sizes.h"

#include <algorithm>
#include <vector>

#include "opset/forms/forms.h"
#include "opset/legalize/trial.h"
#include "opset/move_nodes.h"
#include "target/legality.h"

namespace nnferry::opset {
namespace {

bool infers_inner_size(const Node& node) {
  if (!node.is("Reshape") || node.input(1) == nullptr || !node.input(1)->fact.constant) return false;
  const Ints shape = node.input(1)->fact.constant->ints();
  return shape.size() > 2 && std::count(shape.begin() + 1, shape.end() - 1, -1) > 0;
}

Values with_stated_sizes(Rewrite& r) {
  const std::optional<Ints> sizes = r.node().output()->fact.sizes();
  only_if(sizes && element_count(*sizes) > 0);
  return r.repeat(r.node(), {r.input(0), r.ints(*sizes)});
}

void restate_if_legal(const Model& model, Node& node, const Target& target) {
  Trial trial(node);
  try {
    replace_node(model, trial.copy(), with_stated_sizes, target);
  } catch (const Error&) {
    return;  // the sizes are free
  }
  const auto is_legal = [&](const Node* added) { return target::is_legal(*target.profile, *added); };
  if (std::ranges::all_of(trial.region().nodes(), is_legal)) trial.accept();
}

}  // namespace

void state_inner_sizes(const Model& model, const Target& target) {
  const Region whole = {model.graph.get()};
  for (Node* node : whole.nodes()) {
    if (!node->erased() && infers_inner_size(*node)) restate_if_legal(model, *node, target);
  }
}

}  // namespace nnferry::opset
