"""Operators that shape, cut, index and create tensors."""

from collections.abc import Iterator
from typing import Any

import mxnet as mx

from tools.record_mxnet.cases import C, Case, S, between, x, y


def axes() -> Iterator[Case]:
    heads = [S.expand_dims(x, axis) for axis in [0, 2, -1, -5]]
    heads += [S.squeeze(x, axis=axis) for axis in [1, -1, (3, 1)]]
    heads += [S.squeeze(x), S.squeeze(S.max(x, keepdims=True)), S.shape_array(x), S.size_array(x)]
    heads += [S.stack(x, -x, axis=axis) for axis in [0, 2, -1]] + [S.stack(x)]
    yield Case("axes", heads, "data=n,1,w,1")
    merged = S.reshape(x, (-3, 0))
    heads = [S.reshape_like(x, y), S.reshape_like(merged, x, lhs_end=1, rhs_end=-1)]
    heads += [S.reshape_like(x, y, lhs_begin=-2, rhs_begin=1)]
    yield Case("reshape-like", heads, "data=n,2,w other=n,w,2")


def layout() -> Iterator[Case]:
    heads = [S.reverse(x, axis) for axis in [0, 2, (0, 1)]]
    heads += [
        *S.split_v2(x, 2, axis=1),
        *S.split_v2(x, 4, axis=1, squeeze_axis=True),
        *S.split_v2(x, (1, 4), axis=-1),
    ]
    heads += [*S.split_v2(x, (1, 2, 3), axis=1, squeeze_axis=True)]
    yield Case("reverse-and-split", heads, "data=n,4,w")
    yield Case("depth-and-space", [S.depth_to_space(x, 2), S.space_to_depth(x, 2)], "data=n,8,2,4")


def slicing() -> Iterator[Case]:
    heads = [
        S.slice(x, (None, 1), (None, -1)),
        S.slice(x, (1, -4, 2), (50, None, 5)),
        S.slice(x, (None, None, 5), (None, None, 0), (-1, 2, -2)),
        S.slice(x, (None, -2, 40), (None, -30, None), (None, -1, -3)),
        S.slice_axis(x, 1, 2, None),
        S.slice_axis(x, -1, -3, -1),
        S.slice_axis(x, 0, 0, None),
    ]
    yield Case("slice", heads, "data=n,h,w")
    heads = [S.slice_like(x, y, axes=axes) for axes in [(), (1,), (-1, 0)]]
    yield Case("slice-like", heads, "data=4,10,9 other=n,h,w")
    block = {"begin": (None, 4), "end": (None, 0), "step": (1, -2)}
    heads = [S._internal._slice_assign(x, y, **block), S._internal._slice_assign_scalar(x, 2.5, **block)]
    yield Case("slice-assign", heads, "data=n,w other=n,2")


def expansion() -> Iterator[Case]:
    heads = [S.tile(x, reps) for reps in [(2,), (1, 1, 1), (2, 3, 1), (2, 1, 1, 2)]]
    heads += [S.repeat(x, 2, axis) for axis in [None, 0, 1, -1]]
    heads += [S.broadcast_to(x, (0, 3, 0)), S.broadcast_axis(x, 1, 4), S.broadcast_axis(x)]
    heads += [S.broadcast_like(x, y), S.broadcast_like(x, y, lhs_axes=(1,), rhs_axes=(-1,))]
    yield Case("expansion", heads, "data=n,1,w other=n,2,w")
    widths = (0, 0, 0, 0, 1, 2, 3, 0)
    heads = [S.pad(x, mode, widths) for mode in ["constant", "edge", "reflect"]]
    yield Case("pad", [*heads, S.pad(x, "constant", widths, constant_value=-1.5)], "data=n,1,h,w")
    heads = [S.pad(x, mode, (*widths, 1, 1)) for mode in ["constant", "edge", "reflect"]]
    yield Case("pad-volume", heads, "data=n,1,3,4,2")


def creation() -> Iterator[Case]:
    heads = [S.zeros((2, 3)), S.ones((2,), dtype="int32"), S.full((1, 2), 2.5, dtype="float64")]
    heads += [
        S.zeros_like(x, dtype="int64"),
        S.ones_like(x, dtype="int32"),
        S.eye(3),
        S.eye(2, 4, 1),
        S.eye(4, 3, -2, dtype="int64"),
    ]
    heads += [S.arange(4), S.arange(1, 2, 0.3, repeat=2), S.arange(5, -2, -2, dtype="int32")]
    heads += [S.arange(0.5, 6, 1.5, dtype="int64"), S.linspace(1, 2, 4), S.linspace(3, -1, 5, endpoint=False)]
    options: list[dict[str, Any]] = [{}, {"axis": 0}, {"axis": -1, "start": 2, "step": 0.5}, {"repeat": 2}]
    yield Case("creation", heads + [C.arange_like(x, **each) for each in options], "data=n,w")


def open_sizes() -> Iterator[Case]:
    for kind in [mx.rnn.LSTMCell, mx.rnn.GRUCell]:
        stack = mx.rnn.SequentialRNNCell()
        stack.add(kind(3, prefix="first_"))
        stack.add(kind(2, prefix="second_"))
        outputs, states = stack.unroll(2, x, merge_outputs=True)
        yield Case(f"open-batch-{kind.__name__}", [outputs, *states], "data=n,2,4")
    heads = [S.ones((0, 0)) + x, S.concat(S.zeros((0, 2)), x, dim=-1), S.where(x, S.zeros((0, 0)), x * 2)]
    heads += [S.full((0, 0), 3) - x, S.expand_dims(S.ones((0, 0)), 0) * S.expand_dims(x, 0)]
    yield Case("open-sizes", heads, "data=n,w")


def indexing() -> Iterator[Case]:
    for dtype in ["float32", "int32"]:
        wild = {"other": between(-12, 12, dtype)}
        heads = [S.take(x, y, axis, mode) for axis in [0, -1] for mode in ["clip", "wrap"]]
        heads += [S.take(x, S.clip(y, 0, 1), mode="raise"), S.Embedding(y, input_dim=5, output_dim=2)]
        heads += [S.one_hot(y, 6), S.one_hot(y, 4, on_value=3, off_value=-1, dtype="int8")]
        yield Case(f"take-{dtype}", heads, "data=h,w other=n,4", values=wild)
        heads = [S.pick(x, y), S.pick(x, y, axis=1, keepdims=True), S.pick(x, y, mode="wrap")]
        heads += [S.pick(x.transpose(), y.expand_dims(0), axis=0), S.batch_take(x, y.astype("int32"))]
        yield Case(f"pick-{dtype}", heads, "data=h,w other=h", values=wild)
    sparse = C.SparseEmbedding(y, S.var("weight", stype="row_sparse"), input_dim=5, output_dim=2)
    yield Case("sparse-embedding", [sparse], "other=n,4", values={"other": between(0, 4)})
    heads = [S.gather_nd(x, y), S.gather_nd(x, y.slice_axis(0, 0, 1))]
    yield Case("gather-nd", heads, "data=h,w,2 other=2,n,3", values={"other": between(-5, 6)})
    rows = S.arange(4, -1, -2)
    heads = [S.scatter_nd(x, rows.reshape((1, 3)), (6, 2)), C.index_copy(y, rows, x)]
    yield Case("scatter", [*heads, S.cast_storage(x, "default")], "data=3,2 other=h,2")
    flags, rows = S.relu(x), S.relu(y)
    heads = [S.where(flags, x, -x), S.where(rows, x, -x), S.where(rows.expand_dims(1), x, -x)]
    yield Case("where", heads, "data=h,w other=h")


def coordinates() -> Iterator[Case]:
    heads = [S.diag(x), S.diag(x, k=2, axis1=-1, axis2=0), S.diag(x, k=-1, axis1=1, axis2=2)]
    heads += [S.diag(y, k=offset) for offset in [0, 1, -2]]
    heads += [C.index_array(x), C.index_array(x, axes=(-1, 0))]
    yield Case("diagonals", heads, "data=h,2,w other=n")
    places = S.unravel_index(x, shape=(4, 3, 5))
    heads = [places, S.ravel_multi_index(places, shape=(4, 4, 6))]
    yield Case("ravel", heads, "data=w", values={"data": between(0, 60)})


FAMILIES = [coordinates, axes, layout, slicing, expansion, creation, open_sizes, indexing]
