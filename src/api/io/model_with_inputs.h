#pragma once

// Loading a model together with the inputs to run or compare it on.

#include <string>

#include "api/io/model_file.h"
#include "api/io/sample_files.h"

namespace nnferry {

// Many real models break a rule and still run, but a name defined twice leaves their meaning open.
LoadedModel with_faults_noted(LoadedModel loaded);

// An MXNet graph states no shapes, so one that is loaded only to be run takes those of the first sample.
LoadedModel load_for_samples(const Source& source, const Samples& samples);

struct ModelWithInputs {
  LoadedModel loaded;
  Feeds inputs;
};

// For one run: without a path the inputs are generated, and a note says so.
ModelWithInputs load_for_running(const Source& source, const std::string& inputs_path);

}  // namespace nnferry
