#include "bindings.h"

namespace nnferry::python {

void bind_pipelines(nb::module_& /*m*/) {}

}  // namespace nnferry::python
