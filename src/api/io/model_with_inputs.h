#pragma once

// Loading a model together with the inputs to run or compare it on.

#include <span>
#include <string>
#include <vector>

#include "api/io/model_file.h"
#include "api/io/sample_files.h"
#include "formats/numpy/npz.h"

namespace nnferry {

// Adds a note if the model breaks a structural rule of ONNX. That is not an error, since many real models do
// so and still run.
LoadedModel with_faults_noted(LoadedModel loaded);

// The arrays' shapes, as `load_model` takes them for a checkpoint.
std::vector<InputChoice> offered_shapes(std::span<const ArrayShape> arrays);

struct ModelWithSamples {
  LoadedModel loaded;
  GivenSamples samples;
};

// An MXNet graph states no shapes, so one that is loaded only to be run takes those of the first sample.
ModelWithSamples load_with_samples(const Source& source, const Samples& samples);

struct SingleSamples {
  Source source;  // for a checkpoint, with the samples' shapes and a free batch where the user gave no shape
  GivenSamples samples;
};

// Unlike elsewhere, an array with many rows is many samples: one for each row, or for as many rows as the
// model's fixed batch has. They come in the order of the files and their rows. Any thread may load any of
// them, any number of times.
SingleSamples read_single_samples(const Source& source, const Samples& samples);

struct ModelWithInputs {
  LoadedModel loaded;
  Feeds inputs;
};

// For one run: without a path the inputs are generated, and a note says so.
ModelWithInputs load_for_running(const Source& source, const Samples& samples);

}  // namespace nnferry
