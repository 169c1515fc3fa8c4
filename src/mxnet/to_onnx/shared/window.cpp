#include "mxnet/to_onnx/shared/window.h"

#include <algorithm>

namespace nnferry::mxnet {

Ints read_kernel(AttributeReader& attributes) {
  const int64_t count = std::clamp<int64_t>(std::ssize(attributes.tuple("kernel")), 1, 3);
  return attributes.tuple("kernel", count, 1, std::nullopt);
}

Window Window::read(MxNode& n) {
  return {n.tuple("kernel", 2, 1, std::nullopt), n.tuple("stride", 2, 1, 1), n.tuple("dilate", 2, 1, 1),
          n.tuple("pad", 2, 0, 0)};
}

}  // namespace nnferry::mxnet
