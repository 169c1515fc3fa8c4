#include "api/io/pictures.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <utility>

#include "api/io/samples/picture_file.h"
#include "api/io/samples/picture_resize.h"
#include "base/budget.h"
#include "base/files/mapped_file.h"
#include "base/text.h"

namespace nnferry {
namespace {

constexpr std::string_view kExtensions[] = {".bmp", ".jp2", ".jpeg", ".jpg",  ".pgm",
                                            ".png", ".ppm", ".tif",  ".tiff", ".webp"};

// Constants, because GivenSamples only views its assumption.
constexpr std::string_view kGuessOnCommandLine =
    "pixels are taken to range from 0 to 1; state how the model wants them with --mean and --std, or "
    "--pixel-max";
constexpr std::string_view kGuessInPython =
    "pixels are taken to range from 0 to 1; state how the model wants them with `mean` and `std`, or "
    "`pixel_max`";

// The declared sizes, with -1 for free ones. Empty unless the input can take pixels.
Ints sizes_for_pixels(const Type& type) {
  const bool takes_pixels = is_float(type.dtype) || type.dtype == DType::kUint8;
  if (type.kind != Kind::kTensor || !takes_pixels || !type.shape || type.shape->size() < 3) return {};
  Ints sizes;
  for (const DeclaredDim& dim : *type.shape) sizes.push_back(dim.size.value_or(-1));
  return std::ranges::count(sizes, 0) > 0 ? Ints() : sizes;
}

double value_for_channel(const std::vector<double>& values, int64_t channel, double absent) {
  return values.empty() ? absent : values[values.size() == 1 ? 0 : channel];
}

void make_gray(Image& image) {
  const std::vector<uint8_t> gray = gray_of(image.rgb);
  for (size_t pixel = 0; pixel < gray.size(); ++pixel) std::fill_n(&image.rgb[pixel * 3], 3, gray[pixel]);
}

}  // namespace

bool names_picture(const std::string& path) {
  return std::ranges::count(kExtensions, lowercase(std::filesystem::path(path).extension().string())) > 0;
}

std::string picture_extensions() {
  return join(std::vector<std::string>(std::begin(kExtensions), std::end(kExtensions)));
}

PictureReader::PictureReader(const Graph& graph, PictureOptions options, const std::string& example)
    : options_(std::move(options)) {
  if (const Values inputs = graph.required_inputs(); inputs.size() == 1) {
    const Type& type = std::ranges::find(graph.inputs(), inputs.front(), &Port::value)->declared.type;
    input_name_ = inputs.front()->name();
    dtype_ = type.dtype;
    shape_ = sizes_for_pixels(type);
  }
  const size_t first = shape_.size() - 3;
  const auto has_channels = [&](size_t axis) { return shape_[axis] == 1 || shape_[axis] == 3; };
  require(!shape_.empty() && (has_channels(first) || has_channels(first + 2)),
          "{} is a picture, but the model does not take one image of 1 or 3 channels; save its inputs with "
          "numpy.savez",
          quote(example));
  channel_axis_ = has_channels(first) ? first : first + 2;
  row_axis_ = has_channels(first) ? first + 1 : first;
  for (size_t axis = 0; axis < first; ++axis) shape_[axis] = std::max<int64_t>(shape_[axis], 1);

  require(is_float(dtype_) || (!options_.normalizes() && options_.pixel_max != 1),
          "input {} takes bytes from 0 to 255; leave out {}, {} and {}", quote(input_name_), Option::kMean,
          Option::kStd, Option::kPixelMax);
  require(
      shape_[channel_axis_] == 3 || (options_.mean.size() <= 1 && options_.std.size() <= 1 && !options_.bgr),
      "input {} has one channel; give {} and {} one number each, and leave out {}", quote(input_name_),
      Option::kMean, Option::kStd, Option::kBgr);
}

size_t PictureReader::batch_size() const { return element_count(Ints(shape_.begin(), shape_.end() - 3)); }

std::string_view PictureReader::assumption() const {
  if (!is_float(dtype_) || options_.states_scaling()) return "";
  return spelling() == Spelling::kPython ? kGuessInPython : kGuessOnCommandLine;
}

Image PictureReader::read_one(const std::string& path) const {
  const Bytes file = map_file(path);
  Image image;
  try {
    image = decode_upright(file.view);
    require(!assumption().empty() || !is_deep_gray(file.view),
            "it is gray with more than 8 bits, and programs scale those in different ways; store it with 8 "
            "bits, or save the model's inputs with numpy.savez");
  } catch (const Error& error) {
    throw error.at(printable(path));
  }
  if (shape_[channel_axis_] == 1) make_gray(image);
  return resized_picture(image, {shape_[row_axis_], shape_[row_axis_ + 1]},
                         parse_resize_rule(options_.resize));
}

void PictureReader::append_values(const Image& image, std::vector<float>& values) const {
  const int64_t channels = shape_[channel_axis_];
  const int64_t pixels = image.height * image.width;
  const bool channels_first = channel_axis_ < row_axis_;
  const double white = options_.pixel_max.value_or(is_float(dtype_) ? 1 : 255);
  const size_t start = values.size();
  values.resize(affordable<float>(std::ssize(values) + pixels * channels));
  for (int64_t channel = 0; channel < channels; ++channel) {
    const double mean = value_for_channel(options_.mean, channel, 0);
    const double deviation = value_for_channel(options_.std, channel, 1);
    std::array<float, 256> of_byte;
    for (int byte = 0; byte < 256; ++byte)
      of_byte[byte] = static_cast<float>((byte * white / 255 - mean) / deviation);
    const uint8_t* source = image.rgb.data() + (options_.bgr ? 2 - channel : channel);
    float* target = values.data() + start + (channels_first ? channel * pixels : channel);
    const int64_t stride = channels_first ? 1 : channels;
    for (int64_t pixel = 0; pixel < pixels; ++pixel) target[pixel * stride] = of_byte[source[pixel * 3]];
  }
}

Feeds PictureReader::read(std::span<const std::string> paths) const {
  Ints shape = shape_;
  std::vector<float> values;
  Image image;
  for (size_t item = 0; item < batch_size(); ++item) {
    if (item < paths.size()) image = read_one(paths[item]);
    require(item == 0 || (shape[row_axis_] == image.height && shape[row_axis_ + 1] == image.width),
            "{} and {} differ in size, but belong to one batch; fix the input's size with {}",
            quote(paths.front()), quote(paths[std::min(item, paths.size() - 1)]), Option::kShape);
    shape[row_axis_] = image.height;
    shape[row_axis_ + 1] = image.width;
    append_values(image, values);
  }
  return {{input_name_, Tensor::of(std::move(shape), std::move(values)).cast(dtype_)}};
}

}  // namespace nnferry
