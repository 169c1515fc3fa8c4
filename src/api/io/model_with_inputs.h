#pragma once

// Loading a model together with the inputs to run or compare it on.

#include <string>

#include "api/io/model_file.h"
#include "api/io/sample_files.h"

namespace nnferry {

// Adds a note if the model breaks a structural rule of ONNX. That is not an error, since many real models do
// so and still run.
LoadedModel with_faults_noted(LoadedModel loaded);

struct ModelWithSamples {
  LoadedModel loaded;
  GivenSamples samples;
};

// An MXNet graph states no shapes, so one that is loaded only to be run takes those of the first sample.
ModelWithSamples load_with_samples(const Source& source, const Samples& samples);

struct ModelWithInputs {
  LoadedModel loaded;
  Feeds inputs;
};

// For one run: without a path the inputs are generated, and a note says so.
ModelWithInputs load_for_running(const Source& source, const std::string& inputs_path);

}  // namespace nnferry
