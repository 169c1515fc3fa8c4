#include "api/commands/diff.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "analysis/inference.h"
#include "api/io/model_with_inputs.h"
#include "base/files/pipe_cache.h"
#include "base/text.h"
#include "verify/mxnet/verify_with_mxnet.h"
#include "verify/runs/pairing.h"

namespace nnferry {
namespace {

// Where only one model fixes a size, the samples must have that size.
void adopt_fixed_sizes(Graph& first, const Pairing& pairing, std::vector<std::string>& notes) {
  std::unordered_map<const Value*, size_t> positions;
  for (const Graph* graph : {&std::as_const(first), &pairing.second}) {
    for (size_t position = 0; position < graph->inputs().size(); ++position)
      positions.emplace(graph->input(position), position);
  }
  for (size_t pair = 0; pair < pairing.fed_first.size(); ++pair) {
    auto& ours = first.input_declaration(positions.at(pairing.fed_first[pair])).type.shape;
    const auto& theirs = pairing.second.inputs()[positions.at(pairing.fed_second[pair])].declared.type.shape;
    if (!ours) ours = theirs;
    if (!theirs || ours->size() != theirs->size()) continue;
    for (size_t axis = 0; axis < ours->size(); ++axis) {
      const bool is_free = (*ours)[axis].size.value_or(-1) < 0;
      if (is_free == ((*theirs)[axis].size.value_or(-1) < 0)) continue;
      if (is_free) (*ours)[axis] = (*theirs)[axis];
      notes.push_back(
          fmt::format("input {} has a free size in one model only, so they are compared at the fixed one",
                      quote(pairing.fed_first[pair]->name())));
    }
  }
}

// An MXNet graph states no shapes, so it may take those of the other model.
std::vector<InputChoice> shapes_in(const Graph& graph) {
  std::vector<InputChoice> choices;
  const bool is_single = graph.required_inputs().size() == 1;
  for (const Port& port : graph.inputs()) {
    const std::optional<Shape> shape = Fact::declared(port.declared.type).shape;
    if (!port.value->has_initializer() && shape)
      choices.push_back({is_single ? "" : port.value->name(), shape});
  }
  return choices;
}

// A checkpoint is compared through its translation, so that must be verified against MXNet too.
Verification check_translation(const Source& source, const LoadedModel& loaded, const VerifyOptions& options,
                               std::optional<RealMxnet>& mxnet) {
  if (mxnet && loaded.format == Format::kMxnet) {
    Verification report = verify_translation(loaded.model, checkpoint_of(source), *mxnet, options);
    report.outputs.clear();
    return report;
  }
  Verification report;
  if (!loaded.is_translation) return report;
  Problem gap = translation_not_verified();
  gap.remedy = advise("name a Python that has MXNet with {}", Option::kPython);  // diff takes no recording
  report.gaps.add(std::move(gap));
  return report;
}

// The samples under the names of the second model's inputs.
GivenSamples for_second(GivenSamples samples, const Pairing& pairing) {
  samples.load = [&pairing, load = samples.load](size_t index) {
    Feeds feeds;
    for (const auto& [input, datum] : pairing.second_inputs(load(index)))
      feeds.push_back({input->name(), datum});
    return feeds;
  };
  return samples;
}

}  // namespace

Verification diff(const Source& source, const DiffOptions& options) {
  const PipeCache pipes;
  check_tolerance(options.tolerance);
  auto [first, samples] = load_with_samples(source, options.samples);
  VerifyOptions checking = {Relation::kUnrelated, std::move(samples)};
  if (options.tolerance) checking.rule = OutputRule::within(*options.tolerance);
  Source other = options.other;
  if (other.inputs.empty()) other.inputs = source.inputs;
  if (other.outputs.empty()) other.outputs = source.outputs;
  LoadedModel second = load_model(other, shapes_in(*first.model.graph));
  require(options.python.empty() || first.format == Format::kMxnet || second.format == Format::kMxnet,
          "{} runs an MXNet checkpoint, but neither model is one; leave it out", Option::kPython);
  std::optional<RealMxnet> mxnet;
  if (!options.python.empty()) mxnet.emplace(options.python);
  const Pairing pairing(first.model, second.model);
  adopt_fixed_sizes(*first.model.graph, pairing, first.notes);
  infer_facts(first.model);
  infer_facts(second.model);

  Verification report;
  report.notes.add_notes(first.notes);
  report.notes.add_notes(second.notes);
  report.add(verify(first.model, second.model, checking));
  if (!report.divergence) report.add(check_translation(source, first, checking, mxnet));
  checking.samples = for_second(checking.samples, pairing);
  if (!report.divergence) report.add(check_translation(other, second, checking, mxnet));
  return report;
}

}  // namespace nnferry
