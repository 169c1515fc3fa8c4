#pragma once

#include "base/error.h"
#include "bindings.h"

namespace nnferry::python {

// A nnferry.Problem.
nb::object to_problem(const Problem& problem);

// From here on, an Error reaches Python as the class of nnferry.errors for its kind.
void translate_errors();

}  // namespace nnferry::python
