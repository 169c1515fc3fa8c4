#pragma once

#include <string>
#include <vector>

#include "base/bytes.h"
#include "base/tensors/datum.h"
#include "formats/archive/unpack_limit.h"

namespace nnferry {

bool is_npz(std::string_view contents);

// The arrays in the archive's order, each named as its member is, less any ".npy" at the end. They
// may take `max_unpacked_bytes` or the archive's `unpack_limit`, whichever is less.
Feeds read_npz(const Bytes& contents, int64_t max_unpacked_bytes = kMaxUnpackedBytes);

// The same for contents from `map_file`, in constant memory. Large arrays stay in the file or, if they are
// compressed, are unpacked into a temporary one.
Feeds map_npz(const Bytes& contents);

struct ArrayShape {
  std::string name;
  Ints shape;
};

// What is no tensor has an empty shape.
std::vector<ArrayShape> array_shapes(const Feeds& arrays);
// Reads only the headers of the arrays.
std::vector<ArrayShape> read_npz_shapes(const Bytes& contents);

// Writes tensors as `to_npy` does, whole or not at all. Refuses any other kind of value.
void write_npz(const std::string& path, const Feeds& arrays);

}  // namespace nnferry
