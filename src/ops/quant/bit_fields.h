#pragma once

// Unsigned integers of 2, 4 or 8 bits that are packed into bytes, the first in the lowest bits.

#include <bit>
#include <cstdint>

#include "ops/core/operands.h"

namespace nnferry {

inline int bit_field(const uint8_t* bytes, int64_t index, int64_t bits) {
  const int64_t position = index * bits;
  return bytes[position >> 3] >> (position & 7) & ((1 << bits) - 1);
}

// The zero point of such integers where a node gives none.
inline int middle_of_range(int64_t bits) { return 1 << (bits - 1); }

inline int64_t read_field_bits(const Operands& op, std::string_view name) {
  const int64_t bits = op.integer(name);
  require(bits == 2 || bits == 4 || bits == 8, "'{}' is {}; it must be 2, 4 or 8", name, bits);
  return bits;
}

inline int64_t read_block_size(const Operands& op) {
  const int64_t size = op.integer("block_size");
  require(size >= 16 && std::has_single_bit(static_cast<uint64_t>(size)),
          "'block_size' is {}; it must be a power of two, and at least 16", size);
  return size;
}

}  // namespace nnferry
