#pragma once

#include <string>

#include "base/bytes.h"
#include "base/datum.h"

namespace nnferry {

// What the members of one archive may take together once decompressed.
inline constexpr int64_t kMaxUnpackedBytes = int64_t{8} << 30;

bool is_npz(std::string_view contents);

// The arrays in the archive's order, each named as its member is, less any ".npy" at the end.
Feeds read_npz(const Bytes& contents, int64_t max_unpacked_bytes = kMaxUnpackedBytes);

// Writes tensors as `to_npy` does, whole or not at all. Refuses any other kind of value.
void write_npz(const std::string& path, const Feeds& arrays);

}  // namespace nnferry
