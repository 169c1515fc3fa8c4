#pragma once

// Picture files as samples of a model that takes one image.

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "api/io/samples/picture_options.h"
#include "base/tensors/datum.h"
#include "ir/graph.h"
#include "ops/image/codecs/image.h"

namespace nnferry {

// By the extension.
bool names_picture(const std::string& path);
std::string picture_extensions();  // for messages

class PictureReader {
 public:
  // Fails unless the graph has one input, with 1 or 3 channels before or after two other axes, that the
  // options suit. `example` is a picture to name in that message.
  PictureReader(const Graph& graph, PictureOptions options, const std::string& example);

  // The number of pictures that the input takes; 1 where that is free.
  size_t batch_size() const;
  // A model does not say which scaling it expects. Unless the user has, this is the guess, for reports.
  std::string_view assumption() const;

  // `paths` are a batch, or one picture for all its items.
  Feeds read(std::span<const std::string> paths) const;

 private:
  Image read_one(const std::string& path) const;
  void append_values(const Image& image, std::vector<float>& values) const;

  PictureOptions options_;
  std::string input_name_;
  DType dtype_ = DType::kUnknown;
  Ints shape_;  // with 1 for a free batch, and -1 for a free height or width
  size_t channel_axis_ = 0;
  size_t row_axis_ = 0;
};

}  // namespace nnferry
