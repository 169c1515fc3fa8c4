#include "lossy/float16/search.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "ir/clone.h"
#include "ir/traversal.h"
#include "lossy/float16/operators.h"
#include "lossy/float16/retype.h"
#include "verify/outputs/compare.h"
#include "verify/runs/graph_run.h"
#include "verify/runs/independent_run.h"
#include "verify/work_limits.h"

namespace nnferry::lossy {
namespace {

// Each split costs two runs, so a larger model gets fewer.
constexpr struct {
  int splits;
  double work;
} kLimits[] = {{3, kUnlimitedWork}, {16, 100 * kSamplingWork}, {200, 20 * kSamplingWork}};

using Nodes = std::vector<const Node*>;

Nodes all_nodes(const Model& model) {
  Nodes nodes;
  for_each_node(*model.graph, [&](const Node& node) { nodes.push_back(&node); });
  return nodes;
}

// Consecutive nodes, and the output error when only they compute in float16.
struct Group {
  std::span<const Node* const> nodes;
  double error;
};

double weights_of(const Group& group) {
  int64_t count = 0;
  for (const Node* node : group.nodes) {
    count += kSmallConstant;
    for (const Value* input : floats_among(node->inputs()))
      if (const Tensor* stored = stored_tensor(input)) count += stored->size();
  }
  return static_cast<double>(count);
}

class Search {
 public:
  Search(const Model& model, const Feeds& sample)
      : model_(model), sample_(sample), expected_(outputs_of(model)) {}

  NodeSet run(const Nodes& candidates, double aim) {
    NodeSet converted(candidates.begin(), candidates.end());
    NodeSet kept;
    groups_ = {{candidates, INFINITY}};
    while (!groups_.empty()) {
      // Among groups that cannot be split further, prefer to keep those with few weights in float32.
      const auto worst = std::ranges::max_element(groups_, {}, [&](const Group& group) {
        const double urgency = may_split() ? group.error : group.error * group.error / weights_of(group);
        return std::pair(urgency, group.nodes.size());
      });
      const std::span<const Node* const> nodes = worst->nodes;
      groups_.erase(worst);
      if (nodes.size() > 1 && may_split()) {
        split(nodes);
        continue;
      }
      for (const Node* node : nodes) kept.insert(converted.extract(node));
      if (expected_error() <= aim && error_of(converted) <= aim) break;
    }
    return kept;
  }

 private:
  bool may_split() const {
    return std::ranges::any_of(
        kLimits, [&](const auto& limit) { return splits_ < limit.splits && work_ < limit.work; });
  }

  void split(std::span<const Node* const> nodes) {
    ++splits_;
    for (const auto part : {nodes.first(nodes.size() / 2), nodes.subspan(nodes.size() / 2)})
      groups_.push_back({part, error_of({part.begin(), part.end()})});
  }

  // Rounding errors are independent, so their squares add up.
  double expected_error() const {
    double squares = 0;
    for (const Group& group : groups_) squares += group.error * group.error;
    return std::sqrt(squares);
  }

  std::vector<Datum> outputs_of(const Model& model) {
    const WorkBudget budget = verification_budget(model);
    Runner runner(model);
    const Graph& graph = *model.graph;
    std::vector<Datum> outputs =
        IndependentRun(runner, graph).values(bind_inputs(graph, sample_), output_values(graph));
    work_ += budget.spent();
    return outputs;
  }

  double error_of(const NodeSet& converted) {
    try {
      const std::vector<Datum> actual = outputs_of(convert_to_float16(model_, converted).model);
      double error = 0;
      for (size_t position = 0; position < actual.size(); ++position) {
        if (!expected_[position].omitted())
          error = std::max(
              error,
              compare(expected_[position], actual[position], Tolerance::of_scale_alone(0)).relative_error);
      }
      return error;
    } catch (const Error&) {
      return INFINITY;
    }
  }

  const Model& model_;
  const Feeds& sample_;
  double work_ = 0;
  std::vector<Datum> expected_;
  std::vector<Group> groups_;
  int splits_ = 0;
};

}  // namespace

ConvertedModel convert_to_float16(const Model& model, const NodeSet& nodes) {
  ConvertedModel result = {clone(model)};
  const Nodes originals = all_nodes(model);
  const Nodes copies = all_nodes(result.model);
  NodeSet chosen;
  for (size_t index = 0; index < originals.size(); ++index) {
    if (nodes.contains(originals[index])) chosen.insert(copies[index]);
  }
  result.casts = retype(result.model, chosen);
  return result;
}

NodeSet nodes_to_keep(const Model& model, const Plan& plan, const Feeds& sample, double aim) {
  Nodes candidates = all_nodes(model);
  std::erase_if(candidates, [&](const Node* node) { return !plan.converted.contains(node); });
  return Search(model, sample).run(candidates, aim);
}

}  // namespace nnferry::lossy
