#pragma once

#include "base/error.h"
#include "bindings.h"

namespace nnferry::python {

// A sentence for the user, with the command's options spelled as keywords.
nb::object to_message(const std::string& text);
// A nnferry.Problem.
nb::object to_problem(const Problem& problem);

// From here on, an Error reaches Python as the class of nnferry.errors for its kind.
void translate_errors();

}  // namespace nnferry::python
