#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace nnferry {

// An 8-bit RGB image, stored row by row from the top. Transparency is dropped.
struct Image {
  // Limits the allocation, because a header of a few bytes can claim any size.
  static constexpr int64_t kMaxPixels = int64_t{1} << 27;

  Image() = default;
  // A black image. Refuses more than kMaxPixels.
  Image(int64_t height, int64_t width);

  uint8_t* pixel(int64_t row, int64_t column = 0) { return rgb.data() + (row * width + column) * 3; }

  int64_t height = 0;
  int64_t width = 0;
  std::vector<uint8_t> rgb;
};

// A decoder returns nullopt for a damaged file, and throws for a valid file that it does not support.
using Decoded = std::optional<Image>;

// Detects the format from the first bytes of the file.
Decoded decode_image(std::string_view file);
// Turned and mirrored as the orientation of TIFF and EXIF says, a number from 1 to 8.
Image reoriented(Image stored, size_t orientation);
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
