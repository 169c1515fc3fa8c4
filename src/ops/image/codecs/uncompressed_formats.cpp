// BMP and PNM, which store their pixels uncompressed and need no library.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>

#include "base/error.h"
#include "base/text.h"
#include "ops/image/codecs/image.h"

namespace nnferry {
namespace {

uint8_t scaled_to_byte(uint64_t value, uint64_t largest) { return (value * 255 + largest / 2) / largest; }

// Bytes beyond the end count as zero.
uint32_t little_endian(std::string_view bytes, size_t offset, size_t width) {
  uint32_t value = 0;
  for (size_t i = 0; i < width && offset + i < bytes.size(); ++i) {
    value |= uint32_t{static_cast<uint8_t>(bytes[offset + i])} << (8 * i);
  }
  return value;
}

// Samples of up to eight bits are packed from the most significant bit of each byte.
uint32_t packed_sample(std::string_view row, int64_t index, int bits) {
  return little_endian(row, index * bits / 8, 1) >> (8 - bits - index * bits % 8) & ((1U << bits) - 1);
}

struct BmpHeader {
  enum Compression : uint32_t { kNone = 0, kBitFields = 3 };
  static constexpr size_t kFileHeader = 14;
  static constexpr size_t kCoreHeader = 12;

  explicit BmpHeader(std::string_view file)
      : pixels(little_endian(file, 10, 4)), palette(kFileHeader + little_endian(file, kFileHeader, 4)) {
    const bool is_core = palette == kFileHeader + kCoreHeader;
    width = static_cast<int32_t>(little_endian(file, 18, is_core ? 2 : 4));
    height = static_cast<int32_t>(is_core ? little_endian(file, 20, 2) : little_endian(file, 22, 4));
    bits = static_cast<int>(little_endian(file, is_core ? 24 : 28, 2));
    compression = is_core ? kNone : little_endian(file, 30, 4);
    palette_entry = is_core ? 3 : 4;
    if (bits == 16) masks = {0x7C00, 0x3E0, 0x1F};
    for (size_t i = 0; compression == kBitFields && i < masks.size(); ++i)
      masks[i] = little_endian(file, 54 + 4 * i, 4);
  }

  bool is_sound() const {
    const bool known_depth = bits == 24 || (bits <= 32 && std::has_single_bit<unsigned>(bits));
    return width > 0 && height != 0 && known_depth && std::ranges::count(masks, 0) == 0;
  }

  size_t pixels;
  size_t palette;
  size_t palette_entry;
  int64_t width;
  int64_t height;  // negative where the top row comes first
  int bits;
  uint32_t compression;
  std::array<uint32_t, 3> masks = {0xFF0000, 0xFF00, 0xFF};
};

// Reads the decimal numbers of a PNM file: its header, and its pixels in the text variants.
class PnmText {
 public:
  explicit PnmText(std::string_view text) : rest_(text) {}

  // The next number, or -1 if there is none.
  int64_t number(size_t most_digits = 9) {
    skip_to(rest_.find_first_not_of(kSpace));
    while (rest_.starts_with('#')) {
      skip_to(rest_.find_first_of("\r\n"));
      skip_to(rest_.find_first_not_of(kSpace));
    }
    const std::string_view digits =
        rest_.substr(0, std::min(rest_.find_first_not_of("0123456789"), most_digits));
    skip_to(digits.size());
    return parse_integer(digits).value_or(-1);
  }

  std::string_view binary_rest() {
    skip_to(1);
    return rest_;
  }

 private:
  static constexpr std::string_view kSpace = " \t\n\v\f\r";

  void skip_to(size_t position) { rest_.remove_prefix(std::min(position, rest_.size())); }

  std::string_view rest_;
};

}  // namespace

Decoded decode_bmp(std::string_view file) {
  const BmpHeader header(file);
  if (!header.is_sound() || header.pixels > file.size()) return std::nullopt;
  if (header.compression != BmpHeader::kNone && header.compression != BmpHeader::kBitFields) {
    unsupported("a compressed BMP image cannot be decoded; store it uncompressed or as PNG");
  }
  const int64_t rows = std::abs(header.height);
  const size_t stride = (header.width * header.bits + 31) / 32 * 4;
  if ((file.size() - header.pixels) / stride < rows) return std::nullopt;
  Image image(rows, header.width);
  for (int64_t y = 0; y < rows; ++y) {
    const std::string_view row = file.substr(header.pixels + (header.height < 0 ? y : rows - 1 - y) * stride);
    for (int64_t x = 0; x < image.width; ++x) {
      const uint32_t color =
          header.bits > 8
              ? little_endian(row, x * header.bits / 8, header.bits / 8)
              : little_endian(file,
                              header.palette + packed_sample(row, x, header.bits) * header.palette_entry, 3);
      std::ranges::transform(header.masks, image.pixel(y, x),
                             [&](uint32_t mask) { return scaled_to_byte(color & mask, mask); });
    }
  }
  return image;
}

// P1, P2 and P3 are black-and-white, gray and color images as text. P4, P5 and P6 are the same in binary.
Decoded decode_pnm(std::string_view file) {
  PnmText text(file.substr(1));
  const int64_t variant = text.number(1);
  if (variant == 7) unsupported("a PAM image cannot be decoded; store it as PPM or PNG");
  const bool binary = variant > 3;
  const bool bits = variant % 3 == 1;
  const int64_t channels = variant % 3 == 0 ? 3 : 1;
  const int64_t width = text.number();
  const int64_t height = text.number();
  const int64_t largest = bits ? 1 : text.number();
  if (variant < 1 || variant > 6 || width <= 0 || height <= 0 || largest <= 0 || largest > 65535)
    return std::nullopt;

  const int64_t samples = width * channels;
  const int64_t stride = bits ? (width + 7) / 8 : samples * (largest > 255 ? 2 : 1);
  const std::string_view data = binary ? text.binary_rest() : file;
  if (std::ssize(data) / stride < height) return std::nullopt;
  const auto sample_at = [&](std::string_view row, int64_t i) -> int64_t {
    if (!binary) return bits ? text.number(1) : text.number();
    if (largest <= 255) return packed_sample(row, i, bits ? 1 : 8);
    return packed_sample(row, 2 * i, 8) << 8 | packed_sample(row, 2 * i + 1, 8);
  };
  Image image(height, width);
  for (int64_t y = 0; y < height; ++y) {
    for (int64_t i = 0; i < samples; ++i) {
      const int64_t value = sample_at(data.substr(y * stride), i);
      if (value < 0 || value > largest) return std::nullopt;
      std::fill_n(image.pixel(y) + i * 3 / channels, 3 / channels,
                  scaled_to_byte(bits ? 1 - value : value, largest));
    }
  }
  return image;
}

}  // namespace nnferry
