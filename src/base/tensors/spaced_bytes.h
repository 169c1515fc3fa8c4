#pragma once

#include <cstdint>
#include <cstring>

namespace nnferry {

// Equal blocks of bytes with gaps between them, such as the heads of a key-value cache that has room to grow.
// A subclass keeps the memory alive.
struct SpacedBytes {
  const char* data = nullptr;
  int64_t blocks = 0;
  int64_t block_size = 0;
  int64_t pitch = 0;  // from the start of one block to that of the next

  virtual ~SpacedBytes() = default;

  void copy_to(char* to, int64_t to_pitch) const {
    for (int64_t block = 0; block < blocks; ++block)
      std::memcpy(to + block * to_pitch, data + block * pitch, block_size);
  }
};

}  // namespace nnferry
