#pragma once

// Loading a model together with the inputs to run or verify it on.

#include <optional>
#include <string>

#include "api/model_file.h"
#include "api/run_files.h"

namespace nnferry {

struct ModelWithInputs {
  LoadedModel loaded;
  std::optional<Feeds> inputs;  // absent where no samples were given
};

// Fails unless they fit the model.
Feeds read_inputs(const LoadedModel& loaded, const RunFile& file);

// An MXNet graph states no shapes, so one that is loaded only to be run may take those of the arrays.
enum class ShapesFromInputs { kNo, kYes };
ModelWithInputs load_with_inputs(const Source& source, const Samples& samples, ShapesFromInputs shapes);

// As above, for a run: without a path the inputs are generated, and a note says so.
ModelWithInputs load_for_running(const Source& source, const std::string& inputs_path);

}  // namespace nnferry
