#include "engine/lowering/image_window.h"

#include <algorithm>

namespace nnferry::engine {
namespace {

constexpr int64_t kMaxReach = 1 << 16;

}  // namespace

bool reaches_far(const WindowAxis& axis) {
  return std::max({axis.stride, axis.dilation, axis.pad_begin, axis.pad_end}) > kMaxReach;
}

kernels::WindowAxis for_kernels(const WindowAxis& axis) {
  return {axis.input, axis.output, axis.kernel, axis.stride, axis.dilation, axis.pad_begin, axis.pad_end};
}

std::optional<kernels::Window> image_window(const Window& window, const Ints& input) {
  return image_window(window.over(input), input[0]);
}

std::optional<kernels::Window> image_window(const WindowAxes& axes, int64_t images) {
  if (axes.size() > 2 || std::ranges::any_of(axes, reaches_far)) return std::nullopt;
  const kernels::WindowAxis y = axes.size() == 2 ? for_kernels(axes.front()) : kernels::WindowAxis{};
  return kernels::Window{images, y, for_kernels(axes.back())};
}

}  // namespace nnferry::engine
