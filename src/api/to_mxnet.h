#pragma once

#include "api/convert.h"

namespace nnferry {

// Writes NAME-symbol.json and NAME-0000.params, both or neither.
ConvertReport convert_to_mxnet(const Source& source, const ConvertOptions& options);

}  // namespace nnferry
