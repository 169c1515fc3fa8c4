#pragma once

#include <string>

#include "base/bytes.h"
#include "base/tensors/datum.h"
#include "formats/archive/unpack_limit.h"

namespace nnferry {

bool is_npz(std::string_view contents);

// The arrays in the archive's order, each named as its member is, less any ".npy" at the end. They
// may take `max_unpacked_bytes` or the archive's `unpack_limit`, whichever is less.
Feeds read_npz(const Bytes& contents, int64_t max_unpacked_bytes = kMaxUnpackedBytes);

// Writes tensors as `to_npy` does, whole or not at all. Refuses any other kind of value.
void write_npz(const std::string& path, const Feeds& arrays);

}  // namespace nnferry
