#include <nanobind/stl/string_view.h>

#include "base/version.h"
#include "bindings.h"

NB_MODULE(_native, m) {
  m.attr("__version__") = nnferry::program_version();
  nnferry::python::bind_pipelines(m);
  nnferry::python::bind_session(m);
}
