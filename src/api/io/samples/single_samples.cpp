// `read_single_samples` of api/io/model_with_inputs.h.

#include <algorithm>
#include <exception>
#include <filesystem>

#include "api/io/model_with_inputs.h"
#include "api/io/pictures.h"
#include "api/io/samples/array_samples.h"
#include "base/text.h"

namespace nnferry {
namespace {

// How the axes of an array relate to those of a checkpoint's input.
enum class ArrayForm { kBatch, kStackOfBatches, kOneItem };

// The shapes of the first file, with unknown sizes where other files differ.
std::vector<InputChoice> common_shapes(ArrayFiles& files) {
  const auto shapes_in = [&](size_t index) {
    try {
      return offered_shapes(files.shapes(index, nullptr));
    } catch (const Error& error) {
      throw files.located(error, index);
    }
  };
  std::vector<InputChoice> common = shapes_in(0);
  for (size_t index = 1; index < files.size(); ++index) {
    const std::vector<InputChoice> others = shapes_in(index);
    for (size_t position = 0; position < std::min(common.size(), others.size()); ++position) {
      Shape& shape = *common[position].shape;
      const Shape& other = *others[position].shape;
      if (common[position].name != others[position].name || shape.size() != other.size()) continue;
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis].constant() != other[axis].constant()) shape[axis] = Dim::unknown();
      }
    }
  }
  return common;
}

std::vector<InputChoice> with_free_batch(std::vector<InputChoice> choices, ArrayForm form) {
  for (InputChoice& choice : choices) {
    Shape& shape = *choice.shape;
    if (form == ArrayForm::kStackOfBatches && shape.size() > 1) shape.erase(shape.begin());
    if (form == ArrayForm::kOneItem) shape.insert(shape.begin(), 1);
    shape.front() = Dim::symbol("batch");
  }
  return choices;
}

void add_missing_shapes(Source& source, const std::vector<InputChoice>& offers, const Graph& graph) {
  const Values inputs = graph.required_inputs();
  for (size_t position = 0; position < offers.size(); ++position) {
    InputChoice offer = offers[position];
    if (offer.name.empty() && position < inputs.size()) offer.name = inputs[position]->name();
    const auto is_input = [&](const Value* input) { return input->name() == offer.name; };
    const auto gives_shape = [&](const InputChoice& given) {
      return given.shape && (given.name.empty() || given.name == offer.name);
    };
    if (std::ranges::any_of(inputs, is_input) && std::ranges::none_of(source.inputs, gives_shape))
      source.inputs.push_back(std::move(offer));
  }
}

// A checkpoint states no shapes, but its weights fit only one form of the arrays.
LoadedModel load_checkpoint_for(Source& source, ArrayFiles& files) {
  const std::vector<InputChoice> shapes = common_shapes(files);
  Source translation = source;
  translation.moves_translation = false;  // only its inputs matter here
  std::exception_ptr first_error;
  for (const ArrayForm form : {ArrayForm::kBatch, ArrayForm::kStackOfBatches, ArrayForm::kOneItem}) {
    try {
      const std::vector<InputChoice> offers = with_free_batch(shapes, form);
      LoadedModel loaded = load_model(translation, offers);
      add_missing_shapes(source, offers, *loaded.model.graph);
      return loaded;
    } catch (const Error&) {
      if (!first_error) first_error = std::current_exception();
    }
  }
  std::rethrow_exception(first_error);
}

// Where the batch is fixed, that many pictures make a sample.
GivenSamples samples_of_pictures(const LoadedModel& loaded, SampleFiles sample_files,
                                 const Samples& samples) {
  const auto files = std::make_shared<const SampleFiles>(std::move(sample_files));
  const auto reader =
      std::make_shared<const PictureReader>(*loaded.model.graph, samples.pictures, files->path(0));
  const size_t batch = reader->batch_size();
  require(files->size() >= batch, "{} holds {}, but the model takes {} at a time; add more",
          quote(samples.path), counted(static_cast<int64_t>(files->size()), "picture"), batch);
  const auto load = [files, reader, batch](size_t index) {
    std::vector<std::string> paths;
    for (size_t item = 0; item < batch; ++item) paths.push_back(files->path(index * batch + item));
    return reader->read(paths);
  };
  const auto name = [files, batch](size_t index) {
    return batch == 1 ? files->name(index)
                      : files->name(index * batch) + " to " + files->name((index + 1) * batch - 1);
  };
  return {files->size() / batch, load, name, reader->assumption()};
}

}  // namespace

SingleSamples read_single_samples(const Source& source, const Samples& samples) {
  SingleSamples result = {source};
  SampleFiles files(samples);
  if (samples.empty()) return result;
  require(!files.is_folder_without_samples(),
          "{} holds no samples; put .npz files, .npy files, test-data folders or pictures ({}) into it",
          quote(samples.path), picture_extensions());
  if (files.has_pictures()) {
    result.samples = samples_of_pictures(load_model(source), std::move(files), samples);
  } else {
    const auto arrays = std::make_shared<ArrayFiles>(std::move(files));
    result.samples = samples_by_row(
        is_checkpoint(source) ? load_checkpoint_for(result.source, *arrays) : load_model(source), arrays);
  }
  result.samples.load(0);  // so that wrong names and types are reported at once
  return result;
}

}  // namespace nnferry
