#pragma once

#include "base/error.h"

namespace nnferry {

// Inside a handler for std::exception: what was caught, as the error that the user is shown.
Error current_error();

}  // namespace nnferry
