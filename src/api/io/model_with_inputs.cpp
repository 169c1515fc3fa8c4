#include "api/io/model_with_inputs.h"

#include <algorithm>

#include "analysis/structure.h"
#include "base/options.h"
#include "base/text.h"
#include "verify/samples/sampler.h"

namespace nnferry {
namespace {

std::vector<InputChoice> shapes_of(const Feeds& arrays) { return offered_shapes(array_shapes(arrays)); }

}  // namespace

std::vector<InputChoice> offered_shapes(std::span<const ArrayShape> arrays) {
  std::vector<InputChoice> choices;
  for (const auto& [name, sizes] : arrays) {
    if (sizes.empty() || std::ranges::count(sizes, 0) > 0) continue;  // MXNet has no such shapes
    const bool is_positional = name == fmt::format("arr_{}", choices.size());
    choices.push_back({is_positional ? "" : name, shape_of(sizes)});
  }
  return choices;
}

LoadedModel with_faults_noted(LoadedModel loaded) {
  const std::vector<Problem> faults = structural_violations(loaded.model);
  if (!faults.empty()) {
    loaded.notes.push_back(fmt::format("the model is not valid ONNX ({}); `nnferry check` lists every fault",
                                       faults.front().text()));
  }
  return loaded;
}

ModelWithSamples load_with_samples(const Source& source, const Samples& samples) {
  SampleFiles files(samples);
  if (samples.empty()) return {with_faults_noted(load_model(source))};
  const RunFile first_file = files.at(0);
  LoadedModel loaded = with_faults_noted(load_model(source, shapes_of(first_file.arrays())));
  GivenSamples given = samples_from(loaded, std::move(files), &first_file);
  return {std::move(loaded), std::move(given)};
}

ModelWithInputs load_for_running(const Source& source, const Samples& samples) {
  const SampleFiles files(samples);
  if (samples.empty()) {
    ModelWithInputs result = {with_faults_noted(load_model(source))};
    result.inputs = generate_inputs(result.loaded.model);
    if (!result.inputs.empty())
      result.loaded.notes.push_back(
          fmt::format("no {} given; generated {}", Option::kInputs, describe(result.inputs)));
    return result;
  }
  require(files.size() == 1, "{} holds {} samples, but a run takes one; name one of them, such as {}",
          quote(samples.path), files.size(), files.name(0));
  const RunFile file = files.at(0);
  LoadedModel loaded = with_faults_noted(load_model(source, shapes_of(file.arrays())));
  if (const std::string_view guess = files.assumption(*loaded.model.graph); !guess.empty())
    loaded.notes.emplace_back(guess);
  Feeds inputs = read_inputs(loaded.model, loaded.labels, file);
  return {std::move(loaded), std::move(inputs)};
}

}  // namespace nnferry
