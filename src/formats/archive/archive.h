#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>

#include "base/bytes.h"
#include "formats/numpy/npz.h"

namespace nnferry {

// A tar archive, with or without gzip, or a ZIP archive.
bool is_archive(std::string_view contents);

// The regular files of an archive by their paths, in memory. Nothing is written and no link is followed.
// They may take `max_unpacked_bytes` or the archive's `unpack_limit`, whichever is less.
std::map<std::string, Bytes> unpack_archive(const Bytes& contents,
                                            int64_t max_unpacked_bytes = kMaxUnpackedBytes);

}  // namespace nnferry
