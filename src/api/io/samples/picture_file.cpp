#include "api/io/samples/picture_file.h"

#include <algorithm>
#include <optional>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace nnferry {
namespace {

using namespace std::string_view_literals;

constexpr std::string_view kExifPrefix = "Exif\0\0"sv;
constexpr uint32_t kBitsPerSampleTag = 258;
constexpr uint32_t kOrientationTag = 274;

enum class ByteOrder { kBig, kLittle };

// Zero past the end, since damaged metadata does not keep a picture from being shown.
size_t number_at(std::string_view bytes, size_t offset, size_t size, ByteOrder order = ByteOrder::kBig) {
  if (offset + size > bytes.size()) return 0;
  size_t number = 0;
  for (size_t i = 0; i < size; ++i)
    number =
        number << 8 | static_cast<uint8_t>(bytes[offset + (order == ByteOrder::kBig ? i : size - 1 - i)]);
  return number;
}

bool is_tiff(std::string_view file) { return file.starts_with("II") || file.starts_with("MM"); }

// A tag of the first directory that holds one integer, or else 0. EXIF data is laid out as a TIFF file.
size_t tiff_tag(std::string_view tiff, uint32_t tag) {
  constexpr size_t kEntryBytes = 12;
  constexpr size_t kLongType = 4;
  const ByteOrder order = tiff.starts_with("II") ? ByteOrder::kLittle : ByteOrder::kBig;
  const auto number = [&](size_t offset, size_t size) { return number_at(tiff, offset, size, order); };
  const size_t directory = number(4, 4);
  for (size_t index = 0; index < number(directory, 2); ++index) {
    const size_t entry = directory + 2 + index * kEntryBytes;
    if (number(entry, 2) == tag && number(entry + 4, 4) == 1)
      return number(entry + 8, number(entry + 2, 2) == kLongType ? 4 : 2);
  }
  return 0;
}

std::string_view exif_of_jpeg(std::string_view file) {
  constexpr size_t kApp1 = 0xFFE1;
  constexpr size_t kStartOfScan = 0xFFDA;
  for (size_t at = 2; at + 4 <= file.size(); at += 2 + number_at(file, at + 2, 2)) {
    const size_t marker = number_at(file, at, 2);
    const std::string_view segment = file.substr(at + 4, number_at(file, at + 2, 2) - 2);
    if (marker == kApp1 && segment.starts_with(kExifPrefix)) return segment;
    if (marker == kStartOfScan) break;
  }
  return {};
}

// A chunk is its length, its name, its data and a checksum.
std::string_view exif_of_png(std::string_view file) {
  for (size_t at = 8; at + 8 <= file.size(); at += 12 + number_at(file, at, 4)) {
    if (file.substr(at + 4, 4) == "eXIf") return file.substr(at + 8, number_at(file, at, 4));
  }
  return {};
}

// A chunk is its name, its length, and its data padded to an even length.
std::string_view exif_of_webp(std::string_view file) {
  for (size_t at = 12; at + 8 <= file.size();) {
    const size_t length = number_at(file, at + 4, 4, ByteOrder::kLittle);
    if (file.substr(at, 4) == "EXIF") return file.substr(at + 8, length);
    at += 8 + length + length % 2;
  }
  return {};
}

// EXIF's number, from 1 to 8, for what is left to do after decoding. A TIFF image is upright already.
size_t orientation_of(std::string_view file) {
  std::string_view exif;
  if (file.starts_with("\xFF\xD8")) exif = exif_of_jpeg(file);
  if (file.starts_with("\x89PNG")) exif = exif_of_png(file);
  if (file.starts_with("RIFF")) exif = exif_of_webp(file);
  if (exif.starts_with(kExifPrefix)) exif.remove_prefix(kExifPrefix.size());
  const size_t stated = tiff_tag(exif, kOrientationTag);
  return stated >= 1 && stated <= 8 ? stated : 1;
}

// The header's words are the format, the width, the height and this.
int64_t largest_value_of_pgm(std::string_view file) {
  constexpr std::string_view kSpace = " \t\r\n";
  std::vector<std::string_view> words;
  while (words.size() < 4 && !file.empty()) {
    const bool is_comment = file.starts_with('#');
    const size_t end = std::min(file.find_first_of(is_comment ? "\r\n" : kSpace), file.size() - 1);
    if (!is_comment && end > 0) words.push_back(file.substr(0, end));
    file.remove_prefix(end + 1);
  }
  return words.size() == 4 ? parse_integer(words.back()).value_or(0) : 0;
}

}  // namespace

Image decode_upright(std::string_view file) {
  Decoded image = decode_image(file);
  require(image && !image->rgb.empty(), "it cannot be read as a picture; remove it, or save it again");
  return reoriented(std::move(*image), orientation_of(file));
}

bool is_deep_gray(std::string_view file) {
  constexpr size_t kPngDepthAndColorType = 24;
  if (file.starts_with("\x89PNG")) return number_at(file, kPngDepthAndColorType, 2) == 16 << 8;
  if (file.starts_with("P2") || file.starts_with("P5")) return largest_value_of_pgm(file) > 255;
  return is_tiff(file) && tiff_tag(file, kBitsPerSampleTag) > 8;  // a color file has a list there
}

}  // namespace nnferry
