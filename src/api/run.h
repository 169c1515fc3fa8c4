#pragma once

#include <optional>
#include <string>
#include <vector>

#include "api/model_file.h"
#include "api/run_files.h"
#include "verify/compare.h"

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

struct RunOptions {
  std::string inputs_path;
  std::string output_path;
  std::string expected_path;
  int threads = 0;
  bool reference = false;  // on the interpreter instead of the engine
};

struct RunOutput {
  std::string name;
  Datum datum;
  std::optional<Comparison> comparison;  // absent where nothing was expected of it
};

struct RunReport {
  std::vector<RunOutput> outputs;
  std::vector<std::string> notes;

  bool agrees() const;
};

RunReport run(const Source& source, const RunOptions& options);

}  // namespace nnferry
