#include "formats/numpy/npy_header.h"

#include <algorithm>
#include <cstring>

#include "base/error.h"
#include "base/text.h"

namespace nnferry {
namespace {

constexpr size_t kHeaderAlignment = 64;

struct NumberCode {
  std::string_view code;  // kind and bytes
  DType dtype;
};

constexpr NumberCode kNumberCodes[] = {
    {"b1", DType::kBool},
    {"i1", DType::kInt8},
    {"i2", DType::kInt16},
    {"i4", DType::kInt32},
    {"i8", DType::kInt64},
    {"u1", DType::kUint8},
    {"u2", DType::kUint16},
    {"u4", DType::kUint32},
    {"u8", DType::kUint64},
    {"f2", DType::kFloat16},
    {"f4", DType::kFloat},
    {"f8", DType::kDouble},
    {"c8", DType::kComplex64},
    {"c16", DType::kComplex128},
    // As NumPy saves two types of ml_dtypes. All of its others become "V1".
    {"V2", DType::kBfloat16},
    {"f1", DType::kFloat8E5M2},
};

std::string_view take_bytes(std::string_view& contents, size_t size) {
  require(size <= contents.size(), "the .npy header is cut short; save or copy the file again");
  const std::string_view front = contents.substr(0, size);
  contents.remove_prefix(size);
  return front;
}

std::string_view take_dictionary(std::string_view& contents) {
  require(contents.starts_with(kNpyMagic), "this is not an .npy file; save the array with numpy.save");
  take_bytes(contents, kNpyMagic.size());
  const int version = static_cast<uint8_t>(take_bytes(contents, 2).front());
  if (version < 1 || version > 3)
    unsupported(".npy version {} is unknown; versions 1 to 3 are read", version);
  const std::string_view length_bytes = take_bytes(contents, version == 1 ? 2 : 4);
  uint32_t length = 0;
  std::memcpy(&length, length_bytes.data(), length_bytes.size());
  return take_bytes(contents, length);
}

// What follows the key's colon in a Python dictionary.
std::string_view entry_of(std::string_view dictionary, std::string_view key) {
  const size_t colon = dictionary.find(':', dictionary.find(key));
  require(colon != std::string_view::npos, "the .npy header has no '{}'", key);
  return trim(dictionary.substr(colon + 1));
}

std::string_view enclosed(std::string_view entry, char open, char close) {
  const size_t end = entry.find(close, 1);
  if (!entry.starts_with(open) || end == std::string_view::npos) {
    fail("the .npy header is damaged at {}", quote(entry.substr(0, 20)));
  }
  return entry.substr(1, end - 1);
}

int64_t size_from(std::string_view digits) {
  if (digits.ends_with('L')) digits.remove_suffix(1);  // Python 2
  const std::optional<int64_t> size = parse_integer(digits);
  require(size && *size >= 0, "the .npy header has {} for a size", quote(digits.substr(0, 20)));
  return *size;
}

Ints shape_from(std::string_view entry) {
  std::string_view sizes = trim(enclosed(entry, '(', ')'));
  if (sizes.ends_with(',')) sizes.remove_suffix(1);
  const int64_t rank = std::ranges::count(sizes, ',') + 1;
  require(rank <= kMaxRank, "rank {} is above the limit of {}", rank, kMaxRank);
  Ints shape;
  for (const std::string_view size : split(sizes, ',')) shape.push_back(size_from(trim(size)));
  return shape;
}

bool flag_from(std::string_view entry) {
  require(entry.starts_with("True") || entry.starts_with("False"), "the .npy header is damaged at {}",
          quote(entry.substr(0, 20)));
  return entry.starts_with("True");
}

DType number_type_of(std::string_view code) {
  for (const NumberCode& number : kNumberCodes) {
    if (number.code == code) return number.dtype;
  }
  require(code != "V1",
          "the file does not say which 8-bit type of ml_dtypes it holds; save the array after "
          ".astype('float32')");
  fail("NumPy's type {} is no ONNX type; save the array after .astype('float32') or the like",
       quote(code.substr(0, 20)));
}

NpyHeader element_format_from(std::string_view entry) {
  require(!entry.starts_with('['), "the array has a structured type; save each field as an array of its own");
  const char mark = entry.starts_with('"') ? '"' : '\'';
  std::string_view code = enclosed(entry, mark, mark);
  NpyHeader header{.big_endian = code.starts_with('>')};
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  require(!code.starts_with('O'),
          "the array holds pickled Python objects, which are never loaded; save it after .astype(str) or "
          ".astype('float32')");
  header.utf32 = code.starts_with('U');
  if (header.utf32 || code.starts_with('S')) {
    header.dtype = DType::kString;
    header.item_bytes = checked_multiply(size_from(code.substr(1)), header.utf32 ? sizeof(char32_t) : 1);
  } else {
    header.dtype = number_type_of(code);
    header.item_bytes = byte_width(header.dtype);
  }
  return header;
}

std::string descr_of(const NpyHeader& header) {
  if (header.utf32) return fmt::format("<U{}", header.item_bytes / sizeof(char32_t));
  if (header.dtype == DType::kString) return fmt::format("|S{}", header.item_bytes);
  for (const NumberCode& number : kNumberCodes) {
    if (number.dtype == header.dtype)
      return fmt::format("{}{}", header.item_bytes == 1 ? '|' : '<', number.code);
  }
  unsupported("NumPy has no type for {}", name_of(header.dtype));
}

}  // namespace

NpyHeader read_npy_header(std::string_view& contents) {
  const std::string_view dictionary = take_dictionary(contents);
  NpyHeader header = element_format_from(entry_of(dictionary, "descr"));
  header.fortran_order = flag_from(entry_of(dictionary, "fortran_order"));
  header.shape = shape_from(entry_of(dictionary, "shape"));
  return header;
}

// Format version 1 always suffices: its header may take 65,535 bytes, and the rank is limited.
std::string npy_header_bytes(const NpyHeader& header) {
  std::vector<std::string> sizes;
  for (const int64_t size : header.shape) sizes.push_back(std::to_string(size));
  std::string dictionary = fmt::format("{{'descr': '{}', 'fortran_order': False, 'shape': ({}{}), }}",
                                       descr_of(header), join(sizes), sizes.size() == 1 ? "," : "");
  const std::string magic_and_version = std::string(kNpyMagic) + '\1' + '\0';
  const size_t used = magic_and_version.size() + sizeof(uint16_t) + dictionary.size() + 1;
  dictionary += std::string(kHeaderAlignment - used % kHeaderAlignment, ' ') + '\n';
  const std::string length = {static_cast<char>(dictionary.size()),
                              static_cast<char>(dictionary.size() >> 8)};
  return magic_and_version + length + dictionary;
}

}  // namespace nnferry
