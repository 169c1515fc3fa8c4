#pragma once

// Decoding a picture as a viewer shows it.

#include <string_view>

#include "ops/image/codecs/image.h"

namespace nnferry {

// Turned and mirrored as its EXIF orientation says. Fails if the file is damaged.
Image decode_upright(std::string_view file);

// Whether it is a gray PNG, TIFF or PGM file with more than 8 bits. Programs disagree on their range: some
// scale them to 8 bits, some clip them, and some keep them.
bool is_deep_gray(std::string_view file);

}  // namespace nnferry
