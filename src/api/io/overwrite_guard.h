#pragma once

// An output may replace the model that it was made from, but nothing else that the command reads.

#include <string>
#include <vector>

#include "api/io/model_file.h"

namespace nnferry {

// The file that `source` names or came from, or "".
std::string file_of(const Source& source);

// Fails if writing to `path` would replace the weights of `source`, or one of `inputs`.
void require_spares(const std::string& path, const Source& source, const std::vector<std::string>& inputs);

// The same for a checkpoint, which also must not come to lie beside another graph's weights or take them.
void require_checkpoint_spares(const std::string& symbol_path, const std::string& params_path,
                               const Source& source, const std::string& samples_path);

}  // namespace nnferry
