#pragma once

// Resizing a picture as torchvision does with Pillow: bilinear, antialiased, and rounded to bytes.

#include <cstdint>

#include "api/io/samples/picture_options.h"
#include "ops/image/codecs/image.h"

namespace nnferry {

// A negative size is free, and then follows from the picture.
struct PictureSize {
  int64_t height;
  int64_t width;
};

Image resized_picture(const Image& image, PictureSize wanted, ResizeRule rule);

}  // namespace nnferry
