#pragma once

// An output may replace the model that it was made from, but nothing else that the command reads.

#include <string>
#include <vector>

#include "api/io/model_file.h"

namespace nnferry {

// The file that `source` names or came from, or "".
std::string file_of(const Source& source);

// Fails if writing to `path` would replace the weights of `source`, or one of `inputs`.
void require_safe_output(const std::string& path, const Source& source,
                         const std::vector<std::string>& inputs);

// The same for a checkpoint. MXNet finds weights by file name, so this also fails if the new files would
// overwrite another graph's weights, or if existing weights would be taken for the new graph's.
void require_safe_checkpoint_output(const std::string& symbol_path, const std::string& params_path,
                                    const Source& source, const std::string& samples_path);

}  // namespace nnferry
