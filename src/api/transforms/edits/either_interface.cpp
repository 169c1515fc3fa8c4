#include "api/transforms/edits/either_interface.h"

#include <algorithm>
#include <memory>

#include "api/transforms/edits/interface.h"
#include "base/text.h"
#include "edits/port_names.h"
#include "interp/feeds.h"
#include "ir/clone.h"

namespace nnferry {
namespace {

enum class FileFit { kNone, kConverted, kExact };

FileFit fit_of(const RunFile& file, const Model& model, Side side) {
  const Graph& graph = *model.graph;
  Feeds values;
  try {
    values = file.values_for(graph, side);
    if (side == Side::kInput) check_feeds(model, values);
  } catch (const Error&) {
    return FileFit::kNone;
  }
  const auto fits_an_output = [&](const NamedDatum& value) {
    const Port* port = edits::port_named(graph.outputs(), value.name);
    return port != nullptr && fits_type(value.datum, port->declared.type);
  };
  if (side == Side::kOutput && !std::ranges::all_of(values, fits_an_output)) return FileFit::kNone;
  const auto type_of = [](const NamedDatum& value) { return value.datum.dtype(); };
  const bool is_as_stored =
      file.arrays().empty() || std::ranges::equal(file.arrays(), values, {}, type_of, type_of);
  return is_as_stored ? FileFit::kExact : FileFit::kConverted;
}

// Raw pixels are for the model that normalizes them itself.
bool is_for_result(const RunFile& file, const Model& original, const Model& result, Side side) {
  const FileFit of_result = fit_of(file, result, side);
  return of_result != FileFit::kNone && (file.has_raw_pixels() || of_result > fit_of(file, original, side));
}

}  // namespace

GivenSamples read_samples_before_edits(const LoadedModel& loaded, const RewriteOptions& options) {
  const bool is_cut = !options.from.empty() || !options.to.empty();
  if (options.samples.empty() || is_cut || !changes_interface(options.edits))
    return read_samples(loaded, options.samples);
  LoadedModel original = {clone(loaded.model), loaded.format, {}, loaded.labels};
  EditedModel edited = edit_interface(original.model, options.edits);
  const SampleFiles files(options.samples);
  const RunFile first = files.at(0);
  if (!is_for_result(first, original.model, edited.model, Side::kInput))
    return samples_from(original, files, &first);

  GivenSamples samples =
      samples_from({std::move(edited.model), loaded.format, {}, loaded.labels}, files, &first);
  samples.load = [inputs = edited.change.inputs, load = samples.load](size_t index) {
    return inputs.to_original(load(index));
  };
  return samples;
}

std::vector<Datum> recording_for_result(const RunFile& file, const Job& job, const Graph& result) {
  const PortChanges outputs = job.change_since_source().outputs;
  if (outputs.empty() || !job.unedited || is_for_result(file, *job.unedited, job.loaded.model, Side::kOutput))
    return expected_outputs(file, result);
  const Graph& unedited = *job.unedited->graph;
  std::vector<Datum> recorded = expected_outputs(file, unedited);
  for (size_t position = 0; position < recorded.size(); ++position) {
    const std::string& name = unedited.output(position)->name();
    if (const std::optional<Problem> misfit = outputs.misfit(name, recorded[position]))
      throw Error(ErrorKind::kBadInput, {misfit->at("recorded output " + quote(name))});
    recorded[position] = outputs.to_result(name, recorded[position]);
  }
  return recorded;
}

void require_unchanged_by_edits(const Feeds& sample, const PortChanges& inputs) {
  const Feeds nearest = inputs.nearest_sample(sample);
  for (const auto& [name, datum] : sample) {
    const Tolerance allowed = default_tolerance(coarser_type(datum, inputs.to_result(name, datum)));
    require(
        !inputs.changes(name) || compare(datum, *find_named(nearest, name), allowed).agrees(),
        "the edited model cannot take input {} as the sample has it, so its outputs would differ from the "
        "recorded ones; record them for inputs that it can take",
        quote(name));
  }
}

}  // namespace nnferry
