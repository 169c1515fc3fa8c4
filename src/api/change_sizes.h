#pragma once

#include <optional>
#include <string>

#include "api/model_file.h"
#include "api/verified.h"

namespace nnferry {

struct ResizedModel {
  LoadedModel loaded;
  std::optional<Feeds> inputs;               // absent where no path was given
  std::optional<Verification> verification;  // absent where no fixed size was changed
};

// How a command that writes a model loads it: --shape may also free or change fixed sizes, which is verified.
ResizedModel load_and_resize(Source source, const std::string& inputs_path, Running running);

// The report of two steps, each verified against the one before.
Verification after(const std::optional<Verification>& earlier, Verification later);

}  // namespace nnferry
