#include "engine/lowering/image_window.h"

#include <algorithm>

namespace nnferry::engine {
namespace {

constexpr int64_t kMaxReach = 1 << 16;

}  // namespace

std::optional<Decline> check_window(const WindowAxes& axes, int64_t most_axes) {
  if (std::ssize(axes) > most_axes) return decline("{} spatial axes are not supported", std::ssize(axes));
  for (const WindowAxis& axis : axes) {
    const int64_t reach = std::max({axis.stride, axis.dilation, axis.pad_begin, axis.pad_end});
    if (reach > kMaxReach) return decline("a pad, stride or dilation of {} is above {}", reach, kMaxReach);
  }
  return std::nullopt;
}

std::optional<Decline> check_groups(const Tensor& weights, int64_t groups) {
  if (weights.dim(0) % groups == 0) return std::nullopt;
  return decline("weights of shape {} do not divide into {} groups", weights.shape(), groups);
}

kernels::WindowAxis for_kernels(const WindowAxis& axis) {
  return {axis.input, axis.output, axis.kernel, axis.stride, axis.dilation, axis.pad_begin, axis.pad_end};
}

OrDecline<kernels::Window> image_window(const Window& window, const Ints& input) {
  return image_window(window.over(input), input[0]);
}

OrDecline<kernels::Window> image_window(const WindowAxes& axes, int64_t images) {
  if (const auto why = check_window(axes, 2)) return *why;
  const kernels::WindowAxis y = axes.size() == 2 ? for_kernels(axes.front()) : kernels::WindowAxis{};
  return kernels::Window{images, y, for_kernels(axes.back())};
}

}  // namespace nnferry::engine
