#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <tuple>
#include <vector>

#include "kernels/movement/view.h"
#include "kernels/simd/range.h"

namespace nnferry::kernels {

// Writes an output by nested loops, each of which moves through the input by a stride or by a table.
class Rearrangement {
 public:
  static constexpr int64_t kFill = std::numeric_limits<int64_t>::min();  // an offset that stands for `filler`

  struct Loop {
    int64_t size;
    int64_t stride = 0;
    std::vector<int64_t> offsets;  // if there are any, they replace the stride
    int64_t gap = 0;               // elements of the output that are skipped after each iteration
  };

  using Filler = std::array<char, 16>;  // starts with the bytes of one element

  // An element has `width` bytes: 1, 2, 4, 8 or 16.
  Rearrangement(const std::vector<Loop>& loops, int64_t offset, int64_t width, Filler filler = {});
  Rearrangement(const View& view, int64_t width);

  // How many parts the work has, for sharing it among threads.
  int64_t parts() const { return levels_[shared_].size; }
  int64_t size() const { return size_; }
  int64_t width() const { return width_; }

  void run(const void* input, void* output, Range parts) const;

 private:
  struct Level : Loop {
    int64_t output_stride = 1;
    Range unbroken;  // the longest run of consecutive offsets, of which `offsets` keeps only the first

    int64_t offset_at(int64_t index) const;

    auto fields() const { return std::tie(size, stride, offsets, gap, output_stride, unbroken); }
  };
  template <class Element>
  class Walk;
  static void run_other_width(const Rearrangement& plan, const void* input, void* output, Range parts);

  std::vector<Level> levels_;  // at least two; one routine runs the innermost two
  size_t shared_ = 0;
  int64_t size_ = 1;
  int64_t offset_;
  int64_t width_;
  Filler filler_;
  bool transposes_ = false;  // the second innermost level is contiguous in the input

 public:
  // All that it holds, for writing it into a compiled model.
  auto fields() const { return std::tie(levels_, shared_, size_, offset_, width_, filler_, transposes_); }
};

}  // namespace nnferry::kernels
