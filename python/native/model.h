#pragma once

#include <memory>

#include "bindings.h"
#include "ir/model.h"

namespace nnferry::python {

// `_native.Model`, which a nnferry.Model holds as `_native`.
struct PythonModel {
  std::shared_ptr<const Model> model;
  bool is_translation = false;
};

// A number, a name, or None.
nb::object to_size(const DeclaredDim& dim);

void bind_model(nb::module_& m);

}  // namespace nnferry::python
