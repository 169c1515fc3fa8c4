#pragma once

#include <string>

#include "base/bytes.h"

namespace nnferry {

// A file's contents, mapped read-only for as long as any part of them is in use. A pipe is read to its end.
Bytes map_file(const std::string& path);

}  // namespace nnferry
