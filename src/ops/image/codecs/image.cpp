#include "ops/image/codecs/image.h"

#include <algorithm>

#include "base/budget.h"
#include "base/error.h"

namespace nnferry {

using namespace std::string_view_literals;

Decoded decode_image(std::string_view file) {
  if (file.starts_with("BM")) return decode_bmp(file);
  if (file.starts_with("P")) return decode_pnm(file);
  if (file.starts_with("\xFF\xD8\xFF")) return decode_jpeg(file);
  if (file.starts_with("\0\0\0\x0CjP  "sv) || file.starts_with("\xFF\x4F\xFF\x51"))
    return decode_jpeg2000(file);
  if (file.starts_with("\x89PNG")) return decode_png(file);
  if (file.starts_with("II") || file.starts_with("MM")) return decode_tiff(file);
  if (file.starts_with("RIFF")) return decode_webp(file);
  return std::nullopt;
}

std::vector<uint8_t> gray_of(const std::vector<uint8_t>& rgb) {
  std::vector<uint8_t> gray;
  for (size_t i = 0; i < rgb.size(); i += 3) {
    gray.push_back((rgb[i] * 19595 + rgb[i + 1] * 38470 + rgb[i + 2] * 7471 + 32768) >> 16);
  }
  return gray;
}

Image reoriented(Image stored, size_t orientation) {
  if (orientation < 2 || orientation > 8) return stored;
  const bool transposes = orientation >= 5;
  const bool mirrors_rows = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const bool mirrors_columns = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  Image shown = transposes ? Image(stored.width, stored.height) : Image(stored.height, stored.width);
  for (int64_t row = 0; row < stored.height; ++row) {
    const int64_t y = mirrors_rows ? stored.height - 1 - row : row;
    for (int64_t column = 0; column < stored.width; ++column) {
      const int64_t x = mirrors_columns ? stored.width - 1 - column : column;
      std::copy_n(stored.pixel(row, column), 3, transposes ? shown.pixel(x, y) : shown.pixel(y, x));
    }
  }
  return shown;
}

Image::Image(int64_t height, int64_t width) : height(height), width(width) {
  if (height > kMaxPixels || width > kMaxPixels || height * width > kMaxPixels) {
    unsupported("an image of {} by {} is above the limit of {} pixels", width, height, kMaxPixels);
  }
  rgb.resize(affordable<uint8_t>(height * width * 3));
}

}  // namespace nnferry
