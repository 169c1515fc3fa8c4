#include "bindings.h"

namespace nnferry::python {

void bind_session(nb::module_& /*m*/) {}

}  // namespace nnferry::python
