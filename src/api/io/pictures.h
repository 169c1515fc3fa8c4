#pragma once

// Picture files as samples of a model that takes one image.

#include <string>
#include <string_view>

#include "base/tensors/datum.h"
#include "ir/graph.h"

namespace nnferry {

// The note for reports. A model does not say which preprocessing it expects, so this is a guess.
inline constexpr std::string_view kHowPicturesAreRead =
    "pictures are stretched to the input's size and given as RGB or gray, from 0 to 1 where it takes floats";

// By the extension.
bool names_picture(const std::string& path);

// Fails unless the graph has one input, with 1 or 3 channels before or after two other axes.
Feeds read_picture(const std::string& path, const Graph& graph);

}  // namespace nnferry
