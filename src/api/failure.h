#pragma once

#include "base/error.h"

namespace nnferry {

// Call it inside a handler for std::exception. Returns the caught exception as the error to show the user.
Error current_error();

}  // namespace nnferry
