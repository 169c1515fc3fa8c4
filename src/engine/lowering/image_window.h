#pragma once

#include <optional>

#include "kernels/conv/window.h"
#include "ops/nn/window.h"

namespace nnferry::engine {

// Whether its paddings or steps are so large that an offset might overflow.
bool reaches_far(const WindowAxis& axis);
kernels::WindowAxis for_kernels(const WindowAxis& axis);

// The window over an input of this shape. A single spatial axis becomes an image of one line. Nothing for
// more than two axes, or for one that reaches far.
std::optional<kernels::Window> image_window(const Window& window, const Ints& input);
std::optional<kernels::Window> image_window(const WindowAxes& axes, int64_t images);

}  // namespace nnferry::engine
