#include "api/io/samples/picture_resize.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/budget.h"
#include "base/error.h"
#include "ops/image/resample.h"

namespace nnferry {
namespace {

constexpr uint8_t kLetterboxGray = 114;  // as YOLO pads

// The size of the whole picture after scaling, before it is cropped or padded.
PictureSize scaled_size(const Image& image, PictureSize wanted, ResizeRule rule) {
  const auto with_height = [&](int64_t height) {
    return PictureSize{height, height * image.width / image.height};
  };
  const auto with_width = [&](int64_t width) {
    return PictureSize{width * image.height / image.width, width};
  };
  if (rule.shorter_side > 0) {
    const int64_t needed = std::min(wanted.height, wanted.width);
    require(rule.shorter_side >= needed,
            "{} is {}, which is less than the input's {} by {}; give at least {}", Option::kResize,
            rule.shorter_side, wanted.width, wanted.height, needed);
    return image.height <= image.width ? with_height(rule.shorter_side) : with_width(rule.shorter_side);
  }
  if (rule.mode == ResizeRule::Mode::kStretch || (wanted.height < 0 && wanted.width < 0))
    return {wanted.height < 0 ? image.height : wanted.height, wanted.width < 0 ? image.width : wanted.width};
  if (wanted.height < 0) return with_width(wanted.width);
  if (wanted.width < 0) return with_height(wanted.height);
  const bool is_wider = image.width * wanted.height >= wanted.width * image.height;
  if (rule.mode == ResizeRule::Mode::kCrop)
    return is_wider ? with_height(wanted.height) : with_width(wanted.width);
  const double scale =
      is_wider ? times(wanted.width) / times(image.width) : times(wanted.height) / times(image.height);
  return {std::llrint(times(image.height, scale)), std::llrint(times(image.width, scale))};
}

// The part of the scaled picture that is seen along one axis, and where it goes in the result.
struct VisibleRange {
  VisibleRange(int64_t scaled_size, int64_t wanted)
      : scaled(std::max<int64_t>(scaled_size, 1)),
        total(wanted < 0 ? scaled : wanted),
        count(std::min(scaled, total)),
        first(std::llrint(static_cast<double>(scaled - count) / 2)),  // ties go to even, as in torchvision
        margin((total - count) / 2) {}

  int64_t scaled;
  int64_t total;
  int64_t count;
  int64_t first;
  int64_t margin;
};

// Resamples the middle axis of bytes that are laid out as [lines, length, inner]. It takes Resize's filters,
// but only for the visible range, and keeps bytes, where the operator would widen a photograph to doubles.
std::vector<uint8_t> resampled_bytes(const std::vector<uint8_t>& source, int64_t length, int64_t inner,
                                     const VisibleRange& range) {
  const Sampling bilinear = {.mode = Sampling::Mode::kLinear,
                             .coordinates = Sampling::Coordinates::kHalfPixel,
                             .exclude_outside = true,
                             .antialias = true};
  const float scale = static_cast<float>(range.scaled) / static_cast<float>(length);
  const auto filters = interpolation_taps(bilinear, {0, length, range.scaled, scale});
  const int64_t lines = std::ssize(source) / (length * inner);
  std::vector<uint8_t> result(affordable<uint8_t>(lines * range.count * inner));
  uint8_t* next = result.data();
  for (int64_t line = 0; line < lines; ++line) {
    const uint8_t* bytes = source.data() + line * length * inner;
    for (int64_t index = range.first; index < range.first + range.count; ++index) {
      const std::vector<Tap>& taps = *filters[index];
      for (int64_t i = 0; i < inner; ++i) {
        double sum = 0.5;
        for (const Tap& tap : taps) sum += tap.weight * bytes[tap.index * inner + i];
        *next++ = static_cast<uint8_t>(sum);
      }
    }
  }
  return result;
}

}  // namespace

Image resized_picture(const Image& image, PictureSize wanted, ResizeRule rule) {
  const PictureSize scaled = scaled_size(image, wanted, rule);
  const VisibleRange rows(scaled.height, wanted.height);
  const VisibleRange columns(scaled.width, wanted.width);
  Image result(rows.total, columns.total);
  const int64_t row_bytes = columns.count * 3;
  const std::vector<uint8_t> visible =
      resampled_bytes(resampled_bytes(image.rgb, image.width, 3, columns), image.height, row_bytes, rows);
  std::ranges::fill(result.rgb, kLetterboxGray);
  for (int64_t row = 0; row < rows.count; ++row)
    std::copy_n(&visible[row * row_bytes], row_bytes, result.pixel(rows.margin + row, columns.margin));
  return result;
}

}  // namespace nnferry
