#pragma once

#include <nanobind/nanobind.h>

namespace nnferry::python {

namespace nb = nanobind;

void bind_pipelines(nb::module_& m);
void bind_session(nb::module_& m);

}  // namespace nnferry::python
