#pragma once

#include <string>
#include <string_view>

#include "base/bytes.h"

namespace nnferry {

// A file's contents, mapped read-only for as long as any part of them is in use. A pipe is read to its end.
Bytes map_file(const std::string& path);

// Stops a part of a mapped file from counting as this process's memory until it is read again. Other memory
// is left alone.
void release_pages(std::string_view part);

}  // namespace nnferry
