#include "api/model_with_inputs.h"

#include <algorithm>

#include "analysis/structure.h"
#include "base/options.h"
#include "base/text.h"
#include "interp/feeds.h"
#include "verify/samples.h"

namespace nnferry {
namespace {

std::vector<InputChoice> shapes_of(const Feeds& arrays) {
  std::vector<InputChoice> choices;
  for (const NamedDatum& array : arrays) {
    if (array.datum.kind() != Kind::kTensor) continue;
    const Ints& sizes = array.datum.tensor().shape();
    if (sizes.empty() || std::ranges::count(sizes, 0) > 0) continue;  // no shapes to MXNet
    const bool is_positional = array.name == fmt::format("arr_{}", choices.size());
    choices.push_back({is_positional ? "" : array.name, shape_of(sizes)});
  }
  return choices;
}

// Many real models break a rule and still run, but a name defined twice leaves their meaning open.
LoadedModel with_faults_noted(LoadedModel loaded) {
  const std::vector<Problem> faults = structural_violations(loaded.model);
  if (!faults.empty()) {
    loaded.notes.push_back(fmt::format("the model is not valid ONNX ({}); `nnferry check` lists every fault",
                                       faults.front().text()));
  }
  return loaded;
}

}  // namespace

Feeds read_inputs(const LoadedModel& loaded, const RunFile& file) {
  Feeds inputs = file.values_for(*loaded.model.graph, Side::kInput);
  std::erase_if(inputs,
                [&](const NamedDatum& input) { return std::ranges::count(loaded.labels, input.name) > 0; });
  check_feeds(loaded.model, inputs);
  return inputs;
}

ModelWithInputs load_with_inputs(const Source& source, const Samples& samples, ShapesFromInputs shapes) {
  if (samples.empty()) return {with_faults_noted(load_model(source))};
  const RunFile file(samples);
  LoadedModel loaded = load_model(
      source, shapes == ShapesFromInputs::kYes ? shapes_of(file.arrays()) : std::vector<InputChoice>{});
  Feeds inputs = read_inputs(loaded, file);
  return {with_faults_noted(std::move(loaded)), std::move(inputs)};
}

ModelWithInputs load_for_running(const Source& source, const std::string& inputs_path) {
  ModelWithInputs result = load_with_inputs(source, {inputs_path}, ShapesFromInputs::kYes);
  if (result.inputs) return result;
  result.inputs = generate_inputs(result.loaded.model);
  if (!result.inputs->empty())
    result.loaded.notes.push_back(
        fmt::format("no {} given; generated {}", Option::kInputs, describe(*result.inputs)));
  return result;
}

}  // namespace nnferry
