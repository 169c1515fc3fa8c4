#pragma once

// Shape changes for any rank. They keep dynamic sizes dynamic, or refuse.

#include <optional>
#include <string>

#include "mxnet/from_onnx/sym.h"

namespace nnferry::mxnet::from_onnx {

// MXNet has no kernels for broadcasting, reductions and strided slices above this rank.
inline constexpr int64_t kMaxKernelRank = 5;

void require_rank_within(const Shape& shape, int64_t limit = kMaxKernelRank);
int64_t fixed(const Dim& size);

Sym filled(SymBuilder& builder, const Shape& shape, const Tensor& element);
Sym filled(SymBuilder& builder, const Shape& shape, double value, DType type);
Sym reshaped(const Sym& x, const Shape& from, const Shape& to);
Sym expanded(Sym x, const Shape& from, const Shape& to);
Sym joined(const Syms& parts, int64_t axis);
// Removes an axis of size 1.
Sym without_axis(const Sym& x, int64_t rank, int64_t axis);

// `count` elements along an axis of `size`, from `begin` on.
Sym sliced(const Sym& x, int64_t axis, const Dim& size, const Dim& begin, const Dim& count);

// Counts from the end and clamps as ONNX's Slice does.
Sym strided(const Sym& x, int64_t axis, int64_t start, int64_t end, int64_t step);

// `pads` lists all beginnings and then all ends; a negative one crops. `mode` is as in ONNX.
Sym padded(Sym x, Shape shape, Ints pads, const Tensor& filler, const std::string& mode = "constant");

}  // namespace nnferry::mxnet::from_onnx
