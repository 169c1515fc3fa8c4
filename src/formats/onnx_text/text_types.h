#pragma once

// Types in ONNX's text syntax: "float[N,3]", "seq(int64[])". A bare "float" is a scalar, "float[]" has any
// rank.

#include <string>

#include "formats/onnx_text/text_scanner.h"
#include "ir/type.h"

namespace nnferry {

Type read_text_type(TextScanner& in);

// Empty for a type of unknown kind.
std::string type_as_text(const Type& type);

}  // namespace nnferry
