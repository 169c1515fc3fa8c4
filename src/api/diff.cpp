#include "api/diff.h"

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "analysis/inference.h"
#include "api/model_with_inputs.h"
#include "base/pipes.h"
#include "verify/pairing.h"

namespace nnferry {
namespace {

// Where only one model fixes a size, the samples must have that size.
void adopt_fixed_sizes(Graph& first, const Pairing& pairing) {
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
      if ((*ours)[axis].size.value_or(-1) < 0 && (*theirs)[axis].size.value_or(-1) >= 0)
        (*ours)[axis] = (*theirs)[axis];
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

}  // namespace

Verification diff(const Source& source, const DiffOptions& options) {
  const RememberingPipes pipes;
  auto [first, inputs] = load_with_inputs(source, options.samples, ShapesFromInputs::kYes);
  Source other = options.other;
  if (other.inputs.empty()) other.inputs = source.inputs;
  if (other.outputs.empty()) other.outputs = source.outputs;
  LoadedModel second = load_model(other, shapes_in(*first.model.graph));
  adopt_fixed_sizes(*first.model.graph, Pairing(first.model, second.model));
  infer_facts(first.model);
  infer_facts(second.model);
  Verification report = verify(first.model, second.model, Kinship::kUnrelated, inputs);
  for (const LoadedModel* loaded : {&second, &first})
    report.notes.insert(report.notes.begin(), loaded->notes.begin(), loaded->notes.end());
  return report;
}

}  // namespace nnferry
