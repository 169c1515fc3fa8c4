#pragma once

#include <string>
#include <string_view>

#include "base/tensors/dtype.h"
#include "base/tensors/sizes.h"

namespace nnferry {

inline constexpr std::string_view kNpyMagic = "\x93NUMPY";

// What stands before the elements in an .npy file.
struct NpyHeader {
  DType dtype = DType::kUnknown;
  Ints shape;
  int64_t item_bytes = 0;
  bool utf32 = false;  // strings are code points (NumPy's 'U'), not bytes ('S')
  bool big_endian = false;
  bool fortran_order = false;
};

// Takes the header off the front of `contents`.
NpyHeader read_npy_header(std::string_view& contents);

// For little-endian, row-major elements of a type that NumPy has.
std::string npy_header_bytes(const NpyHeader& header);

}  // namespace nnferry
