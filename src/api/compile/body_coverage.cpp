#include "api/compile/body_coverage.h"

#include <algorithm>

#include "base/codes.h"
#include "base/options.h"
#include "base/text.h"
#include "ir/traversal.h"

namespace nnferry {

BodyCoverage::BodyCoverage(const Model& model) : model_(model) {
  for_each_node(*model.graph, [&](const Node& node) {
    if (&node.graph() != model.graph.get()) untaken_.insert(&node.graph());
  });
  if (!untaken_.empty()) interpreter_.emplace(model);
}

void BodyCoverage::add(const Feeds& feeds) {
  if (untaken_.empty()) return;
  interpreter_->run(
      feeds, [&](const Node& node, std::span<const Datum> /*outputs*/) { untaken_.erase(&node.graph()); });
}

std::vector<Problem> BodyCoverage::gaps(const std::vector<compiler::FailingBranch>& failing) const {
  std::vector<Problem> found;
  add_gaps(*model_.graph, failing, found);
  return found;
}

void BodyCoverage::add_gaps(const Graph& graph, const std::vector<compiler::FailingBranch>& failing,
                            std::vector<Problem>& found) const {
  for (const Node& node : graph.nodes()) {
    for (const Attribute& attribute : node.attributes()) {
      if (attribute.graphs.empty()) continue;
      const auto is_this = [&](const auto& branch) {
        return branch.node == node.label() && branch.attribute == attribute.name;
      };
      if (!untaken_.contains(attribute.graphs.front().get())) {
        add_gaps(*attribute.graphs.front(), failing, found);
      } else if (std::ranges::none_of(failing, is_this)) {
        found.push_back(
            {node.place(),
             fmt::format("the library's code for its {}, which no sample took", printable(attribute.name)),
             advise("give a sample that takes it with {}", Option::kInputs), Code::kBranchNotRun});
      }
    }
  }
}

}  // namespace nnferry
