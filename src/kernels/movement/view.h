#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

namespace nnferry::kernels {

// Where the elements of a tensor lie in memory, in row-major order: nested loops, the outermost first. The
// loops need not be the tensor's axes, so a reshaped tensor has the same view.
struct View {
  struct Loop {
    int64_t size;
    int64_t stride;  // may be zero or negative
    bool operator==(const Loop&) const = default;
  };
  using Loops = std::vector<Loop>;

  Loops loops;
  int64_t offset = 0;

  static View dense(int64_t size) { return joined({{{size, 1}}}); }
  // Nests the loops of `axes`, merging neighbours where their strides allow.
  static View joined(const std::vector<Loops>& axes, int64_t offset = 0);

  // The loops that run along each axis of `shape`. Nothing if the loops cannot be split at the boundaries of
  // those axes.
  std::optional<std::vector<Loops>> along(std::span<const int64_t> shape) const;

  int64_t size() const;
  int64_t position(int64_t element) const;
  // Whether the elements are contiguous, starting at `offset`.
  bool is_dense() const { return loops.empty() || (loops.size() == 1 && loops[0].stride == 1); }
  bool operator==(const View&) const = default;
};

}  // namespace nnferry::kernels
