"""Random nodes of operators that move or create elements."""

import math

import numpy as np
import onnx
from onnx import helper

from judges.generators.cases import (
    Case,
    broadcastable,
    int64s,
    integer,
    integers,
    pick,
    some_axes,
    some_axis,
    some_opset,
    some_shape,
    tensor,
)


def data(rng, shape):
    """A tensor of any element size, since these operators dispatch on the size."""
    return tensor(rng, shape, pick(rng, np.float32, np.float32, np.uint8, np.float16, np.int64), high=100)


def with_operands(rng, operator, opset, x, inputs_since, operands, attributes=None, outputs=1):
    """Before `inputs_since` the operands are attributes; from then on, inputs or initializers."""
    attributes = attributes or {}
    if opset < inputs_since:
        return Case(operator, opset, [x], attributes | operands, outputs)
    constants = pick(rng, (), tuple(range(1, len(operands) + 1)))
    return Case(
        operator, opset, [x, *map(int64s, operands.values())], attributes, outputs, constants=constants
    )


def slice_bound(rng, size, dtype):
    return pick(rng, *integers(rng, -size - 2, size + 2, 4), np.iinfo(dtype).max, np.iinfo(dtype).min)


def slices(rng):
    opset = some_opset(rng, "Slice")
    x = data(rng, [2 * size for size in some_shape(rng, min_rank=1)])
    dtype = np.int64 if opset < 10 else pick(rng, np.int32, np.int64)
    count = integer(rng, 1, x.ndim)
    axes = pick(rng, None, some_axes(rng, x.ndim, count, negative=opset >= 11))
    sizes = [x.shape[axis] for axis in axes or range(count)]
    steps = pick(rng, None, [pick(rng, 1, 2, 3, -1, -2, -9) for _ in sizes]) if opset >= 10 else None
    starts, ends = [], []
    for size, step in zip(sizes, steps or [1] * count, strict=True):
        bounds = [slice_bound(rng, size, dtype) for _ in range(2)]
        if rng.random() < 0.8:  # or most results would be empty
            bounds.sort(key=lambda bound: bound + size if bound < 0 else bound, reverse=step < 0)
        starts.append(bounds[0])
        # Going backwards, ONNX Runtime takes the largest integer for an open end; the standard clamps it.
        ends.append(min(bounds[1], size + 2) if step < 0 else bounds[1])
    if opset < 10:
        return Case("Slice", opset, [x], {"starts": starts, "ends": ends, "axes": axes})
    operands = [None if values is None else np.array(values, dtype) for values in (starts, ends, axes, steps)]
    return Case("Slice", opset, [x, *operands], constants=pick(rng, (), (1, 3), (1, 2, 3, 4), (1, 2, 3, 4)))


def pad(rng):
    opset = some_opset(rng, "Pad")
    mode = pick(rng, None, "constant", "edge", "reflect", *["wrap"] * (opset >= 19))
    shape = [size + 2 for size in some_shape(rng, min_rank=1, empty=0)]
    x = tensor(rng, shape, np.float32 if opset < 11 else pick(rng, np.float32, np.uint8, np.int64), high=100)
    axes = pick(rng, None, some_axes(rng, x.ndim, integer(rng, 1, x.ndim))) if opset >= 18 else None
    pads = integers(rng, pick(rng, 0, -1), 1 if mode == "reflect" else 4, 2 * len(axes or shape))
    if opset < 11:
        return Case("Pad", opset, [x], {"mode": mode, "pads": pads, "value": pick(rng, None, 1.5)})
    inputs = [x, int64s(pads), pick(rng, None, tensor(rng, [], x.dtype)), int64s(axes)]
    return Case("Pad", opset, inputs, {"mode": mode}, constants=pick(rng, (), (1, 2, 3)))


def concat(rng):
    opset = some_opset(rng, "Concat")
    x = data(rng, some_shape(rng, min_rank=1))
    axis = some_axis(rng, x.ndim, negative=opset >= 11)
    inputs = [x]
    for size in integers(rng, 0, 3, integer(rng, 0, 3)):
        shape = list(x.shape)
        shape[axis] = size
        inputs.append(tensor(rng, shape, x.dtype))
    return Case("Concat", opset, inputs, {"axis": axis})


def split(rng):
    opset = some_opset(rng, "Split")
    shape, count = some_shape(rng, min_rank=1), integer(rng, 1, 4)
    axis = some_axis(rng, len(shape), negative=opset >= 11)
    sizes = pick(rng, None, integers(rng, 0, 3, count))
    shape[axis] = sum(sizes) if sizes else count * integer(rng, 2, 3)
    attributes = {"axis": axis}
    if opset >= 18 and not sizes:
        attributes["num_outputs"] = count
        shape[axis] -= integer(rng, 0, 1)  # the last part may be smaller
    return with_operands(rng, "Split", opset, data(rng, shape), 13, {"split": sizes}, attributes, count)


def reshape(rng):
    opset = some_opset(rng, "Reshape")
    x = data(rng, some_shape(rng, empty=0.2))
    allowzero = pick(rng, None, 0, 1) if opset >= 14 else None
    kept = integer(rng, 0, x.ndim) if allowzero or x.size else x.ndim
    shape = [size if allowzero else pick(rng, size, 0) for size in x.shape[:kept]]
    shape += rng.permutation([*x.shape[kept:], *[1] * integer(rng, 0, 1)]).tolist()
    if shape and x.size and rng.random() < 0.5:
        shape[rng.integers(len(shape))] = -1
    return with_operands(rng, "Reshape", opset, x, 5, {"shape": shape}, {"allowzero": allowzero})


def squeeze(rng):
    opset = some_opset(rng, "Squeeze")
    shape = [pick(rng, 1, size) for size in some_shape(rng, min_rank=1)]
    axes = some_axes(rng, len(shape), integer(rng, 0, len(shape)), negative=opset >= 11)
    for axis in axes:
        shape[axis] = 1
    return with_operands(rng, "Squeeze", opset, data(rng, shape), 13, {"axes": axes or None})


def unsqueeze(rng):
    opset = some_opset(rng, "Unsqueeze")
    x, count = data(rng, some_shape(rng)), integer(rng, 1, 3)
    axes = some_axes(rng, x.ndim + count, count, negative=opset >= 11)
    return with_operands(rng, "Unsqueeze", opset, x, 13, {"axes": axes})


def flatten(rng):
    opset = some_opset(rng, "Flatten")
    x = data(rng, some_shape(rng)) if opset >= 9 else tensor(rng, some_shape(rng))
    return Case("Flatten", opset, [x], {"axis": integer(rng, -x.ndim if opset >= 11 else 0, x.ndim)})


def transpose(rng):
    x = data(rng, some_shape(rng, max_rank=5))
    perm = pick(rng, None, *[rng.permutation(x.ndim).tolist() or None] * 3)
    return Case("Transpose", some_opset(rng, "Transpose"), [x], {"perm": perm})


def expand(rng):
    shape = some_shape(rng, empty=0)
    x = data(rng, pick(rng, shape, broadcastable(rng, shape)))
    return with_operands(
        rng, "Expand", some_opset(rng, "Expand"), x, 8, {"shape": pick(rng, shape, broadcastable(rng, shape))}
    )


def tile(rng):
    x = data(rng, some_shape(rng, min_rank=1))
    return with_operands(
        rng, "Tile", some_opset(rng, "Tile"), x, 6, {"repeats": integers(rng, pick(rng, 0, 1), 3, x.ndim)}
    )


def gather(rng):
    opset = some_opset(rng, "Gather")
    x = data(rng, some_shape(rng, min_rank=1, empty=0))
    axis = some_axis(rng, x.ndim)
    size = x.shape[axis]
    dtype = pick(rng, np.int32, np.int64)
    indices = tensor(rng, some_shape(rng, max_rank=2), dtype, -size if opset >= 11 else 0, size - 1)
    return Case("Gather", opset, [x, indices], {"axis": axis}, constants=pick(rng, (), (0,), (1,)))


def blocks(rng):
    operator = pick(rng, "DepthToSpace", "SpaceToDepth")
    opset, block = some_opset(rng, operator), integer(rng, 1, 3)
    factors = [1, block * block, 1, 1] if operator == "DepthToSpace" else [1, 1, block, block]
    x = tensor(rng, [factor * integer(rng, 1, 3) for factor in factors])
    has_mode = opset >= (11 if operator == "DepthToSpace" else 28)
    return Case(
        operator,
        opset,
        [x],
        {"blocksize": block, "mode": pick(rng, None, "DCR", "CRD") if has_mode else None},
    )


def shape_and_size(rng):
    operator = pick(rng, "Shape", "Shape", "Size")
    opset = some_opset(rng, operator)
    names = ("start", "end") if operator == "Shape" and opset >= 15 else ()
    attributes = {name: pick(rng, None, integer(rng, -5, 5)) for name in names}
    return Case(operator, opset, [tensor(rng, some_shape(rng))], attributes)


def constant_of_shape(rng):
    attributes = {"value": pick(rng, None, data(rng, [1]))}
    opset = some_opset(rng, "ConstantOfShape")
    return Case(
        "ConstantOfShape", opset, [int64s(some_shape(rng))], attributes, constants=pick(rng, (), (0,))
    )


def eye_like(rng):
    dtype = pick(rng, None, onnx.TensorProto.INT64, onnx.TensorProto.DOUBLE)
    attributes = {"k": pick(rng, None, integer(rng, -5, 5)), "dtype": dtype}
    return Case("EyeLike", some_opset(rng, "EyeLike"), [tensor(rng, some_shape(rng, 2, 2))], attributes)


def ranges(rng):
    dtype = pick(rng, np.float32, np.float64, np.int16, np.int32, np.int64)
    start, limit = (tensor(rng, [], dtype, -9, 9) for _ in range(2))
    delta = math.copysign(rng.uniform(1, 3), (limit - start) * pick(rng, 1, 1, 1, -1))
    inputs = [start, limit, np.array(delta).astype(dtype)]
    return Case("Range", some_opset(rng, "Range"), inputs, constants=pick(rng, (), (0, 1, 2)))


def dropout(rng):
    opset = some_opset(rng, "Dropout")
    x = tensor(rng, some_shape(rng))
    if opset < 12:
        return Case("Dropout", opset, [x], {"ratio": pick(rng, None, 0.3)})
    inputs = [x, pick(rng, None, np.float32(0.3)), pick(rng, None, np.False_)]
    return Case("Dropout", opset, inputs, outputs=integer(rng, 1, 2))


GENERATORS = {
    slices: 120,
    pad: 120,
    concat: 30,
    split: 50,
    reshape: 50,
    squeeze: 40,
    unsqueeze: 40,
    flatten: 40,
    transpose: 40,
    expand: 30,
    tile: 20,
    gather: 40,
    blocks: 40,
    shape_and_size: 60,
    constant_of_shape: 25,
    eye_like: 15,
    ranges: 25,
    dropout: 25,
}


def through_reshapes(name, source, _data):
    column, flat = f"{name}_column", f"{name}_flat"
    return [
        helper.make_node("Constant", [], [column], value_ints=[-1, 1]),
        helper.make_node("Constant", [], [flat], value_ints=[-1]),
        helper.make_node("Reshape", [source.name, column], [f"{name}_reshaped"]),
        helper.make_node("Reshape", [f"{name}_reshaped", flat], [name]),
    ]


def through_shape_arithmetic(name, source, data):
    """The operand plus a size of the data minus that size."""
    return [
        helper.make_node("Shape", [data], [f"{name}_size"], end=1),
        helper.make_node("Cast", [f"{name}_size"], [f"{name}_cast"], to=source.data_type),
        helper.make_node("Sub", [f"{name}_cast", f"{name}_cast"], [f"{name}_zero"]),
        helper.make_node("Add", [source.name, f"{name}_zero"], [name]),
    ]
