#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "base/bytes.h"

namespace nnferry {

// Copies of `parts` in a mapped temporary file that has no name. Nobody can change them, and unlike copies in
// memory they give way to `release_pages`. Empty unless the folder for temporary files is on a disk with
// ample room.
std::vector<Bytes> copy_to_private_file(std::span<const std::string_view> parts);

// As `map_file`, for the first `size` bytes. They have no owner if it fails, and `errno` tells why.
Bytes map_open_file(int descriptor, size_t size);

}  // namespace nnferry
