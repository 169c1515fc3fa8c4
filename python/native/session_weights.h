#pragma once

#include <memory>

#include "ir/model.h"

namespace nnferry::python {

// A copy whose weights do not lie in the model's mapped file, which a script may overwrite while a session
// lives. External data stays mapped.
std::shared_ptr<const Model> with_own_weights(const Model& model);

}  // namespace nnferry::python
