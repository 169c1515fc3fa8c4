#include "formats/numpy/npy.h"

#include <algorithm>
#include <numeric>

#include "base/error.h"
#include "base/files/atomic_file.h"
#include "base/text.h"
#include "formats/numpy/npy_header.h"
#include "formats/numpy/unicode.h"

namespace nnferry {
namespace {

// The size of the parts of an element that have a byte order.
int64_t word_bytes(const NpyHeader& header) {
  if (header.dtype == DType::kString) return header.utf32 ? sizeof(char32_t) : 1;
  return category_of(header.dtype) == Category::kComplex ? header.item_bytes / 2 : header.item_bytes;
}

Bytes to_little_endian(std::string_view elements, int64_t word) {
  std::vector<char> swapped(elements.begin(), elements.end());
  for (auto first = swapped.begin(); first != swapped.end(); first += word) std::reverse(first, first + word);
  return Bytes::adopt(std::move(swapped));
}

// Fortran order is row-major order of the reversed shape.
Bytes to_row_major(std::string_view elements, const NpyHeader& header) {
  if (elements.empty()) return {};
  const Ints reversed(header.shape.rbegin(), header.shape.rend());
  const Ints strides = row_major_strides(header.shape);
  std::vector<char> ordered(elements.size());
  Ints index(reversed.size());
  do {
    const int64_t position = std::inner_product(index.rbegin(), index.rend(), strides.begin(), int64_t{0});
    elements.copy(&ordered[position * header.item_bytes], header.item_bytes);
    elements.remove_prefix(header.item_bytes);
  } while (next_index(index, reversed));
  return Bytes::adopt(std::move(ordered));
}

// NumPy pads strings with zeros to one width.
Tensor read_strings(std::string_view elements, const NpyHeader& header) {
  std::vector<std::string> strings;
  for (; !elements.empty(); elements.remove_prefix(header.item_bytes)) {
    const std::string_view item = elements.substr(0, header.item_bytes);
    std::string& text = strings.emplace_back(header.utf32 ? utf8_from_utf32(item) : std::string(item));
    text.erase(text.find_last_not_of('\0') + 1);
  }
  return Tensor::from_strings(header.shape, std::move(strings));
}

// As code points, or as bytes if any string is not UTF-8.
std::string strings_to_npy(const Tensor& tensor) {
  NpyHeader header{.dtype = DType::kString, .shape = tensor.shape()};
  header.utf32 = std::ranges::all_of(tensor.strings(), is_utf8);
  header.item_bytes = word_bytes(header);
  std::vector<std::string> items;
  for (const std::string& text : tensor.strings()) {
    if (text.ends_with('\0')) {
      unsupported("NumPy would drop the zero that ends the string {}; write a test-data folder", quote(text));
    }
    items.push_back(header.utf32 ? utf32_from_utf8(text) : text);
    header.item_bytes = std::max(header.item_bytes, std::ssize(items.back()));
  }
  std::string contents = npy_header_bytes(header);
  for (const std::string& item : items) contents.append(item).append(header.item_bytes - item.size(), '\0');
  return contents;
}

DType numpy_type_holding(DType dtype) {
  if (dtype == DType::kBfloat16 || dtype == DType::kFloat8E8M0) return DType::kFloat;
  if (is_float(dtype) && bit_width(dtype) < 16) return DType::kFloat16;
  if (is_integer(dtype) && bit_width(dtype) < 8) return is_unsigned(dtype) ? DType::kUint8 : DType::kInt8;
  return dtype;
}

Tensor parse_npy(const Bytes& contents, Tensor (*make_tensor)(DType, Ints, Bytes)) {
  std::string_view rest = contents.view;
  const NpyHeader header = read_npy_header(rest);
  const int64_t size = checked_multiply(element_count(header.shape), header.item_bytes);
  require(size <= std::ssize(rest),
          "{}{} takes {} bytes, but the .npy file has {} left; save or copy it again", name_of(header.dtype),
          to_string(header.shape), size, rest.size());
  Bytes elements = contents.sharing(rest.substr(0, size));
  if (header.big_endian) elements = to_little_endian(elements.view, word_bytes(header));
  if (header.fortran_order) elements = to_row_major(elements.view, header);
  if (header.dtype == DType::kString) return read_strings(elements.view, header);
  return make_tensor(header.dtype, header.shape, std::move(elements));
}

}  // namespace

bool is_npy(std::string_view contents) { return contents.starts_with(kNpyMagic); }

Tensor read_npy(const Bytes& contents) { return parse_npy(contents, Tensor::from_bytes); }

Tensor map_npy(const Bytes& contents) { return parse_npy(contents, Tensor::from_raw); }

std::string to_npy(const Tensor& tensor) {
  if (tensor.dtype() == DType::kString) return strings_to_npy(tensor);
  const Tensor wide = tensor.cast(numpy_type_holding(tensor.dtype()));
  const NpyHeader header{
      .dtype = wide.dtype(), .shape = wide.shape(), .item_bytes = byte_width(wide.dtype())};
  std::string contents = npy_header_bytes(header);
  contents += wide.raw();
  return contents;
}

void write_npy(const std::string& path, const Tensor& tensor) { write_file(path, to_npy(tensor)); }

}  // namespace nnferry
