#include "kernels/movement/view.h"

namespace nnferry::kernels {

View View::joined(const std::vector<Loops>& axes, int64_t offset) {
  Loops loops;
  for (const Loops& axis : axes) {
    for (const Loop& loop : axis) {
      if (loop.size == 1) continue;
      if (!loops.empty() && loops.back().stride == loop.size * loop.stride) {
        loops.back() = {loops.back().size * loop.size, loop.stride};
      } else {
        loops.push_back(loop);
      }
    }
  }
  return {loops, offset};
}

std::optional<std::vector<View::Loops>> View::along(std::span<const int64_t> shape) const {
  std::vector<Loops> axes;
  auto next = loops.begin();
  Loop rest = {1, 0};  // what remains of the loop that is being split among axes
  for (int64_t size : shape) {
    Loops& axis = axes.emplace_back();
    while (size > 1) {
      if (rest.size == 1) rest = *next++;
      const int64_t taken = size < rest.size ? size : rest.size;
      if (size % taken != 0 || rest.size % taken != 0) return std::nullopt;
      rest.size /= taken;
      size /= taken;
      axis.push_back({taken, rest.size * rest.stride});
    }
  }
  return axes;
}

int64_t View::size() const {
  int64_t size = 1;
  for (const Loop& loop : loops) size *= loop.size;
  return size;
}

int64_t View::position(int64_t element) const {
  int64_t position = offset;
  for (auto loop = loops.rbegin(); loop != loops.rend() && element > 0; ++loop) {
    position += element % loop->size * loop->stride;
    element /= loop->size;
  }
  return position;
}

}  // namespace nnferry::kernels
