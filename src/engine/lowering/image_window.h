#pragma once

#include <optional>

#include "engine/lowering/decline.h"
#include "kernels/conv/window.h"
#include "ops/nn/window.h"

namespace nnferry::engine {

// Declines more than `most_axes` axes, and pads, strides or dilations so large that an offset might overflow.
std::optional<Decline> check_window(const WindowAxes& axes, int64_t most_axes);
// Declines weights whose first axis is no multiple of `groups`. The reference kernel raises the error.
std::optional<Decline> check_groups(const Tensor& weights, int64_t groups);

kernels::WindowAxis for_kernels(const WindowAxis& axis);

// The window over an input of this shape. It has one or two spatial axes; a single one becomes an image of
// one line.
OrDecline<kernels::Window> image_window(const Window& window, const Ints& input);
OrDecline<kernels::Window> image_window(const WindowAxes& axes, int64_t images);

}  // namespace nnferry::engine
