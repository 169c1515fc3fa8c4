#include "api/io/pictures.h"

#include <algorithm>
#include <filesystem>
#include <optional>
#include <vector>

#include "base/budget.h"
#include "base/files/mapped_file.h"
#include "base/text.h"
#include "ops/image/codecs/image.h"

namespace nnferry {
namespace {

constexpr std::string_view kExtensions[] = {".bmp", ".jp2", ".jpeg", ".jpg",  ".pgm",
                                            ".png", ".ppm", ".tif",  ".tiff", ".webp"};

struct ImageInput {
  Ints shape;  // with 1 for a free batch, and the picture's own size for a free height or width
  size_t channel_axis;
  size_t row_axis;
};

std::optional<ImageInput> image_input(const Type& type, const Image& image) {
  const bool takes_pixels = is_float(type.dtype) || type.dtype == DType::kUint8;
  if (type.kind != Kind::kTensor || !takes_pixels || !type.shape || type.shape->size() < 3)
    return std::nullopt;
  Ints shape;
  for (const DeclaredDim& dim : *type.shape) shape.push_back(dim.size.value_or(-1));
  const size_t first = shape.size() - 3;
  const auto has_channels = [&](size_t axis) { return shape[axis] == 1 || shape[axis] == 3; };
  if (!has_channels(first) && !has_channels(first + 2)) return std::nullopt;
  const size_t rows = has_channels(first) ? first + 1 : first;
  if (shape[rows] < 0) shape[rows] = image.height;
  if (shape[rows + 1] < 0) shape[rows + 1] = image.width;
  for (int64_t& size : shape) size = size < 0 ? 1 : size;
  return ImageInput{shape, has_channels(first) ? first : first + 2, rows};
}

// One pixel of the picture resized to `rows` by `columns`: the mean of the source pixels that it covers, or
// the nearest one when enlarging.
double mean_at(const Tensor& pixels, int64_t row, int64_t rows, int64_t column, int64_t columns,
               int64_t channel) {
  const auto range = [](int64_t index, int64_t count, int64_t size) {
    return std::pair(index * size / count, std::max(index * size / count + 1, (index + 1) * size / count));
  };
  const auto [top, bottom] = range(row, rows, pixels.dim(0));
  const auto [left, right] = range(column, columns, pixels.dim(1));
  const std::string_view bytes = pixels.bytes();
  const int64_t width = pixels.dim(1);
  const int64_t channels = pixels.dim(2);
  double sum = 0;
  for (int64_t y = top; y < bottom; ++y) {
    for (int64_t x = left; x < right; ++x)
      sum += static_cast<uint8_t>(bytes[(y * width + x) * channels + channel]);
  }
  return sum / static_cast<double>((bottom - top) * (right - left));
}

// With a fixed batch size, every item is the same picture.
Tensor fitted(const Image& image, const ImageInput& input, DType dtype) {
  const Ints& shape = input.shape;
  const int64_t channels = shape[input.channel_axis];
  const int64_t rows = shape[input.row_axis];
  const int64_t columns = shape[input.row_axis + 1];
  const Tensor pixels =
      Tensor::of({image.height, image.width, channels}, channels == 1 ? gray_of(image.rgb) : image.rgb);
  const bool channels_first = input.channel_axis < input.row_axis;
  std::vector<float> values(affordable<float>(element_count(shape)));
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    const int64_t pixel = (channels_first ? i : i / channels) % (rows * columns);
    const int64_t channel = (channels_first ? i / (rows * columns) : i) % channels;
    const double mean = mean_at(pixels, pixel / columns, rows, pixel % columns, columns, channel);
    values[i] = static_cast<float>(is_float(dtype) ? mean / 255 : mean + 0.5);
  }
  return Tensor::of(shape, std::move(values)).cast(dtype);
}

}  // namespace

bool names_picture(const std::string& path) {
  return std::ranges::count(kExtensions, lowercase(std::filesystem::path(path).extension().string())) > 0;
}

Feeds read_picture(const std::string& path, const Graph& graph) {
  const Decoded image = decode_image(map_file(path).view);
  require(image && !image->rgb.empty(), "{} cannot be read as a picture; remove it, or save it again",
          quote(path));
  const Values inputs = graph.required_inputs();
  const auto port = inputs.size() == 1 ? std::ranges::find(graph.inputs(), inputs.front(), &Port::value)
                                       : graph.inputs().end();
  const std::optional<ImageInput> input =
      port != graph.inputs().end() ? image_input(port->declared.type, *image) : std::nullopt;
  require(input.has_value(),
          "{} is a picture, but the model does not take one image of 1 or 3 channels; save its inputs with "
          "numpy.savez",
          quote(path));
  return {{port->value->name(), fitted(*image, *input, port->declared.type.dtype)}};
}

}  // namespace nnferry
