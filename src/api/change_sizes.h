#pragma once

#include <optional>

#include "api/model_file.h"
#include "api/run_files.h"
#include "api/verified.h"

namespace nnferry {

struct ResizedModel {
  LoadedModel loaded;
  std::optional<Feeds> inputs;               // absent where no samples were given
  std::optional<Verification> verification;  // absent where no fixed size was changed
};

// How a command that writes a model loads it: --shape may also free or change fixed sizes, which is verified.
ResizedModel load_and_resize(Source source, const Samples& samples, Running running);

}  // namespace nnferry
