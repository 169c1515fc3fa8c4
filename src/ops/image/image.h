#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace nnferry {

// Rows from top to bottom, of pixels of red, green and blue bytes. Transparency is dropped.
struct Image {
  // A few bytes of a file can claim any size.
  static constexpr int64_t kMaxPixels = int64_t{1} << 27;

  Image() = default;
  // Black. Refuses more than kMaxPixels.
  Image(int64_t height, int64_t width);

  uint8_t* pixel(int64_t row, int64_t column = 0) { return rgb.data() + (row * width + column) * 3; }

  int64_t height = 0;
  int64_t width = 0;
  std::vector<uint8_t> rgb;
};

// Each gives nothing for a damaged file, and refuses a sound one that it cannot decode.
using Decoded = std::optional<Image>;

// By the content. Nothing for a damaged file.
Decoded decode_image(std::string_view file);
// The luma of ITU-R BT.601, in 16-bit fixed point.
std::vector<uint8_t> gray_of(const std::vector<uint8_t>& rgb);

Decoded decode_bmp(std::string_view file);
Decoded decode_pnm(std::string_view file);

// These need a library, which a build may lack.
Decoded decode_jpeg(std::string_view file);
Decoded decode_jpeg2000(std::string_view file);
Decoded decode_png(std::string_view file);
Decoded decode_tiff(std::string_view file);
Decoded decode_webp(std::string_view file);

}  // namespace nnferry
