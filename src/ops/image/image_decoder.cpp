#include <string_view>
#include <utility>
#include <vector>

#include "base/budget.h"
#include "ops/core/operator.h"
#include "ops/image/image.h"

namespace nnferry {
namespace {

using namespace std::string_view_literals;

struct ImageDecoder {
  enum class Format { kRgb, kBgr, kGray };

  Format format;

  static ImageDecoder read(const Operands& op) {
    return {op.choice<Format>("pixel_format", {"RGB", "BGR", "Grayscale"})};
  }

  int64_t channels() const { return format == Format::kGray ? 1 : 3; }

  void infer(Infer& c) const {
    c.set_shape(0, {Dim::unknown(), Dim::unknown(), channels()});
    c.shape(0, 1);
  }

  // The standard answers a damaged file with an empty image.
  void eval(Eval& c) const {
    Image image = decode_image(c.input(0).bytes()).value_or(Image());
    for (size_t i = 0; format == Format::kBgr && i < image.rgb.size(); i += 3)
      std::swap(image.rgb[i], image.rgb[i + 2]);
    c.set(0, Tensor::of({image.height, image.width, channels()},
                        format == Format::kGray ? gray_of(image.rgb) : std::move(image.rgb)));
  }
};

constexpr Operator kImageDecoderOperators[] = {define<ImageDecoder::read>("ImageDecoder")};

}  // namespace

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

Image::Image(int64_t height, int64_t width) : height(height), width(width) {
  if (height > kMaxPixels || width > kMaxPixels || height * width > kMaxPixels) {
    unsupported("an image of {} by {} is above the limit of {} pixels", width, height, kMaxPixels);
  }
  rgb.resize(affordable<uint8_t>(height * width * 3));
}

Operators image_decoder_operators() { return kImageDecoderOperators; }

}  // namespace nnferry
