#include <utility>

#include "ops/core/operator.h"
#include "ops/image/codecs/image.h"

namespace nnferry {
namespace {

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

  // The specification asks for an empty image if the file is damaged.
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

Operators image_decoder_operators() { return kImageDecoderOperators; }

}  // namespace nnferry
