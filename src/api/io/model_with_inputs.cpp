#include "api/io/model_with_inputs.h"

#include <algorithm>

#include "analysis/structure.h"
#include "api/io/pictures.h"
#include "base/options.h"
#include "base/text.h"
#include "verify/samples/sampler.h"

namespace nnferry {
namespace {

std::vector<InputChoice> shapes_of(const Feeds& arrays) {
  std::vector<InputChoice> choices;
  for (const NamedDatum& array : arrays) {
    if (array.datum.kind() != Kind::kTensor) continue;
    const Ints& sizes = array.datum.tensor().shape();
    if (sizes.empty() || std::ranges::count(sizes, 0) > 0) continue;  // MXNet has no such shapes
    const bool is_positional = array.name == fmt::format("arr_{}", choices.size());
    choices.push_back({is_positional ? "" : array.name, shape_of(sizes)});
  }
  return choices;
}

}  // namespace

LoadedModel with_faults_noted(LoadedModel loaded) {
  const std::vector<Problem> faults = structural_violations(loaded.model);
  if (!faults.empty()) {
    loaded.notes.push_back(fmt::format("the model is not valid ONNX ({}); `nnferry check` lists every fault",
                                       faults.front().text()));
  }
  return loaded;
}

ModelWithSamples load_with_samples(const Source& source, const Samples& samples) {
  if (samples.empty()) return {with_faults_noted(load_model(source))};
  SampleFiles files(samples);
  const RunFile first_file = files.at(0);
  LoadedModel loaded = with_faults_noted(load_model(source, shapes_of(first_file.arrays())));
  GivenSamples given = samples_from(loaded, std::move(files), &first_file);
  return {std::move(loaded), std::move(given)};
}

ModelWithInputs load_for_running(const Source& source, const std::string& inputs_path) {
  if (inputs_path.empty()) {
    ModelWithInputs result = {with_faults_noted(load_model(source))};
    result.inputs = generate_inputs(result.loaded.model);
    if (!result.inputs.empty())
      result.loaded.notes.push_back(
          fmt::format("no {} given; generated {}", Option::kInputs, describe(result.inputs)));
    return result;
  }
  const SampleFiles files({inputs_path});
  require(files.size() == 1, "{} holds {} samples, but a run takes one; name one of them, such as {}",
          quote(inputs_path), files.size(), files.name(0));
  const RunFile file = files.at(0);
  LoadedModel loaded = with_faults_noted(load_model(source, shapes_of(file.arrays())));
  if (file.is_picture()) loaded.notes.emplace_back(kHowPicturesAreRead);
  Feeds inputs = read_inputs(loaded.model, loaded.labels, file);
  return {std::move(loaded), std::move(inputs)};
}

}  // namespace nnferry
