#pragma once

// The elements of a tensor in ONNX's text syntax: "{1,2,3}". They are those of TensorProto's typed lists, so
// floats of 16 bits or fewer are bit patterns, types of 4 and 2 bits are packed into bytes, and a complex
// number takes two entries.

#include <string>

#include "formats/onnx_text/text_scanner.h"
#include "ir/stored_tensor.h"
#include "ir/type.h"

namespace nnferry {

// `type` must be that of a tensor of fixed shape.
StoredTensor read_text_elements(TextScanner& in, const Type& type);
// As above, after a name and an "=" that may each be left out.
StoredTensor read_text_tensor(TextScanner& in, const Type& type);

std::string elements_as_text(const Tensor& tensor);
// "float[2,3]", or "float" for a scalar.
std::string tensor_type_as_text(const Tensor& tensor);

}  // namespace nnferry
