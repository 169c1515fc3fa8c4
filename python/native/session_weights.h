#pragma once

#include <memory>

#include "ir/model.h"

namespace nnferry::python {

// A copy whose weights do not lie in the model's mapped file, which a script may overwrite while a session
// lives. They go to a private file where possible, so that they take no memory once they are packed.
std::shared_ptr<const Model> with_own_weights(const Model& model);

}  // namespace nnferry::python
