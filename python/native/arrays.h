#pragma once

// Run-time values as ONNX Runtime's Python package has them: a tensor is a NumPy array, a sequence a list, a
// map a dict, and an empty optional None. Both functions need the GIL.

#include <nanobind/nanobind.h>

#include "base/tensors/datum.h"
#include "ir/model.h"

namespace nnferry::python {

// Contiguous arrays are shared and kept alive, not copied. Nested lists and Python's scalars take the type
// that the model declares. Whether the feeds fit the model is not checked.
Feeds to_feeds(const nanobind::dict& values, const Model& model);

// The arrays own their memory.
nanobind::object to_python(const Datum& datum);

}  // namespace nnferry::python
