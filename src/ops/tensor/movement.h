#pragma once

// Copying and rearranging elements of any type, without interpreting them.

#include <span>

#include "base/tensors/tensor.h"

namespace nnferry {

// The tensor of `shape` whose element at `index` is source[offset + index . strides]. Strides may be zero or
// negative; the caller keeps every position inside the source.
Tensor strided_copy(const Tensor& source, Ints shape, const Ints& strides, int64_t offset = 0);

// Strides that read a tensor of shape `from` as if it were broadcast to `to`. Fails if it cannot be.
Ints broadcast_strides(const Ints& from, const Ints& to);
Tensor broadcast_to(const Tensor& source, const Ints& shape);
Tensor transpose(const Tensor& source, const Ints& permutation);
Ints inverse_of(const Ints& permutation);
// `count` indices along `axis`, from `start` on.
Tensor narrow(const Tensor& source, int64_t axis, int64_t start, int64_t count);

// Treats `source` as consecutive blocks of `run` elements, and gathers the blocks at `positions` into a
// tensor of `shape`.
Tensor take(const Tensor& source, Ints shape, std::span<const int64_t> positions, int64_t run = 1);
// Gathers `indices` along `axis`. The caller has checked that they are in range.
Tensor take_along(const Tensor& source, int64_t axis, std::span<const int64_t> indices);

// The parts must have one type, and one shape apart from `axis`.
Tensor concatenate(std::span<const Tensor> parts, int64_t axis);

}  // namespace nnferry
