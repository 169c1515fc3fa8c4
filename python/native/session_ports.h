#pragma once

// What a session tells of its model, in ONNX Runtime's terms. A port is a tuple of name, type and shape.

#include "bindings.h"
#include "ir/model.h"

namespace nnferry::python {

// Either the inputs that must be fed, or those whose default may be replaced.
nb::list describe_inputs(const Model& model, bool with_default);
// Inference fills in what the declarations leave open.
nb::list describe_outputs(const Model& model);
// The fields of nnferry.session.ModelMetadata.
nb::dict describe_metadata(const Model& model);

}  // namespace nnferry::python
