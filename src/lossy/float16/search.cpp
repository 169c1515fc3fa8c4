#include "lossy/float16/search.h"

#include <algorithm>
#include <cmath>
#include <span>
#include <vector>

#include "ir/clone.h"
#include "ir/traversal.h"
#include "lossy/fidelity/meter.h"
#include "lossy/float16/operators.h"
#include "lossy/float16/retype.h"
#include "lossy/search.h"
#include "verify/runs/graph_run.h"
#include "verify/runs/independent_run.h"
#include "verify/work_limits.h"

namespace nnferry::lossy {
namespace {

// Each measurement costs a run, so a larger model gets fewer.
constexpr struct {
  int measurements;
  double work;
} kLimits[] = {{6, kUnlimitedWork}, {32, 100 * kSamplingWork}, {400, 20 * kSamplingWork}};

using Nodes = std::vector<const Node*>;

Nodes all_nodes(const Model& model) {
  Nodes nodes;
  for_each_node(*model.graph, [&](const Node& node) { nodes.push_back(&node); });
  return nodes;
}

class Float16Nodes final : public ErrorSources {
 public:
  Float16Nodes(const Model& model, Nodes candidates, const Feeds& sample)
      : model_(model), candidates_(std::move(candidates)), sample_(sample), expected_(outputs_of(model)) {}

  const NodeSet& kept() const { return kept_; }

  int64_t count() const override { return std::ssize(candidates_); }

  double error_of(Sources sources) override {
    ++measurements_;
    return error_with({nodes_of(sources).begin(), nodes_of(sources).end()});
  }

  double remaining_error() override {
    NodeSet converted(candidates_.begin(), candidates_.end());
    for (const Node* node : kept_) converted.erase(node);
    return error_with(converted);
  }

  bool may_measure() const override {
    return std::ranges::any_of(
        kLimits, [&](const auto& limit) { return measurements_ < limit.measurements && work_ < limit.work; });
  }

  // The weights that would stay large.
  double cost_of_removing(Sources sources) const override {
    int64_t count = 0;
    for (const Node* node : nodes_of(sources)) {
      count += kSmallConstant;
      for (const Value* input : floats_among(node->inputs()))
        if (const Tensor* stored = stored_tensor(input)) count += stored->size();
    }
    return static_cast<double>(count);
  }

  bool remove(Sources sources) override {
    kept_.insert(nodes_of(sources).begin(), nodes_of(sources).end());
    return true;
  }

 private:
  std::span<const Node* const> nodes_of(Sources sources) const {
    return std::span(candidates_).subspan(sources.begin, sources.size());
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

  double error_with(const NodeSet& converted) {
    try {
      const std::vector<Datum> actual = outputs_of(convert_to_float16(model_, converted).model);
      const std::unique_ptr<Meter> meter = meter_for(Measure::kLargest);
      for (size_t position = 0; position < actual.size(); ++position) {
        if (!expected_[position].omitted()) meter->add(expected_[position], actual[position]);
      }
      return meter->take(Evidence::kAll).error;
    } catch (const Error&) {
      return INFINITY;
    }
  }

  const Model& model_;
  const Nodes candidates_;
  const Feeds& sample_;
  double work_ = 0;
  int measurements_ = 0;
  std::vector<Datum> expected_;
  NodeSet kept_;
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
  Float16Nodes nodes(model, std::move(candidates), sample);
  // Verification has failed on this sample, so something must go whatever is measured here.
  Search(nodes, 2).reduce(std::max(nodes.remaining_error(), std::nextafter(aim, INFINITY)), aim);
  return nodes.kept();
}

}  // namespace nnferry::lossy
