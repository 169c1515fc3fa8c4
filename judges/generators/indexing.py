"""Random nodes of the indexing, linear algebra, loss and signal operators."""

import numpy as np

from judges.generators.cases import (
    Case,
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


def some_data(rng, shape):
    return tensor(rng, shape, pick(rng, np.float32, np.float64, np.int32, np.int64))


def some_reduction(rng, opset):
    return pick(rng, None, *(["add", "mul"] if opset >= 16 else []), *(["max", "min"] if opset >= 18 else []))


def element_indices(rng, shape, axis, negative=True):
    sizes = [integer(rng, 1, size) for size in shape]
    sizes[axis] = integer(rng, 0, 5)
    return tensor(rng, sizes, pick(rng, np.int32, np.int64), -shape[axis] * negative, shape[axis] - 1)


def index_tuples(rng, leading, indexed):
    return np.stack([tensor(rng, leading, np.int64, -size, size - 1) for size in indexed], axis=-1)


def gather_elements(rng):
    shape = some_shape(rng, min_rank=1, empty=0)
    axis = some_axis(rng, len(shape))
    inputs = [some_data(rng, shape), element_indices(rng, shape, axis)]
    return Case("GatherElements", some_opset(rng, "GatherElements"), inputs, {"axis": axis})


def gather_nd(rng):
    opset, shape = some_opset(rng, "GatherND"), some_shape(rng, min_rank=1, empty=0)
    batch = integer(rng, 0, len(shape) - 1) if opset >= 12 else 0
    indexed = shape[batch : integer(rng, batch + 1, len(shape))]
    indices = index_tuples(rng, shape[:batch] + some_shape(rng, max_rank=2), indexed)
    return Case("GatherND", opset, [some_data(rng, shape), indices], {"batch_dims": batch or None})


def scatter_elements(rng):
    opset = pick(rng, 9, 11, 13, 16, 18, 18)
    data = some_data(rng, some_shape(rng, min_rank=1, empty=0))
    axis = some_axis(rng, data.ndim)
    indices = element_indices(rng, data.shape, axis, negative=opset >= 11)
    inputs = [data, indices, tensor(rng, indices.shape, data.dtype)]
    attributes = {"axis": axis, "reduction": some_reduction(rng, opset)}
    return Case("ScatterElements" if opset >= 11 else "Scatter", opset, inputs, attributes)


def scatter_nd(rng):
    opset, shape = some_opset(rng, "ScatterND"), some_shape(rng, min_rank=1, empty=0)
    data, depth, leading = some_data(rng, shape), integer(rng, 1, len(shape)), some_shape(rng, max_rank=2)
    updates = tensor(rng, leading + shape[depth:], data.dtype)
    inputs = [data, index_tuples(rng, leading, shape[:depth]), updates]
    return Case("ScatterND", opset, inputs, {"reduction": some_reduction(rng, opset)})


def tensor_scatter(rng):
    shape, mode = some_shape(rng, min_rank=2, empty=0), pick(rng, "linear", "circular")
    axis = integer(rng, 1, len(shape) - 1)
    length = integer(rng, 1, shape[axis])
    update = tensor(rng, [*shape[:axis], length, *shape[axis + 1 :]])
    starts = int64s(integers(rng, 0, 9 if mode == "circular" else shape[axis] - length, shape[0]))
    attributes = {"axis": pick(rng, axis, axis - len(shape)), "mode": mode}
    return Case(
        "TensorScatter", 24, [tensor(rng, shape), update, pick(rng, starts, starts, None)], attributes
    )


def top_k(rng):
    opset, shape = some_opset(rng, "TopK"), some_shape(rng, min_rank=1)
    axis = some_axis(rng, len(shape))
    k = integer(rng, min(shape[axis], 1) if opset < 10 else 0, shape[axis])
    x = some_data(rng, shape) if opset >= 11 else tensor(rng, shape).round()
    if opset < 10:
        return Case("TopK", opset, [x], {"axis": axis, "k": k}, outputs=2)
    largest = integer(rng, 0, 1) if opset >= 11 else None
    return Case("TopK", opset, [x, int64s([k])], {"axis": axis, "largest": largest}, outputs=2)


def non_zero(rng):
    # For a scalar, ONNX Runtime departs from the specification.
    x = tensor(rng, some_shape(rng, min_rank=1), np.bool_).astype(pick(rng, np.bool_, np.int64, np.float32))
    return Case("NonZero", some_opset(rng, "NonZero"), [x])


def unique(rng):
    x = tensor(rng, some_shape(rng, min_rank=1, empty=0), np.int8, -1, 1).astype(
        pick(rng, np.float32, np.int64)
    )
    attributes = {"axis": pick(rng, None, some_axis(rng, x.ndim)), "sorted": integer(rng, 0, 1)}
    return Case("Unique", 11, [x], attributes, outputs=integer(rng, 1, 4))


def trilu(rng):
    inputs = [some_data(rng, some_shape(rng, min_rank=2)), int64s(pick(rng, None, integer(rng, -5, 5)))]
    return Case("Trilu", 14, inputs, {"upper": integer(rng, 0, 1)})


def one_hot(rng):
    # ONNX Runtime counts negative indices from the end before version 11 too, against the specification.
    opset, depth, dtype = pick(rng, 9, 11), integer(rng, 1, 4), pick(rng, np.int64, np.float32)
    indices = tensor(rng, some_shape(rng, min_rank=1), np.int64, -6 if opset >= 11 else 0, 6).astype(dtype)
    inputs = [indices, np.array(pick(rng, depth, [depth]), dtype), tensor(rng, [2], dtype)]
    return Case("OneHot", opset, inputs, {"axis": some_axis(rng, indices.ndim + 1)})


def compress(rng):
    opset, x = pick(rng, 9, 11), some_data(rng, some_shape(rng, min_rank=1))
    axis = pick(rng, None, some_axis(rng, x.ndim, negative=opset >= 11))
    condition = tensor(rng, [integer(rng, 0, x.size if axis is None else x.shape[axis])], np.bool_)
    return Case("Compress", opset, [x, condition], {"axis": axis})


def reverse_sequence(rng):
    x, time = some_data(rng, some_shape(rng, min_rank=2, empty=0)), integer(rng, 0, 1)
    lengths = int64s(integers(rng, 0, x.shape[time], x.shape[1 - time]))
    return Case("ReverseSequence", 10, [x, lengths], {"time_axis": time, "batch_axis": 1 - time})


def center_crop_pad(rng):
    x = some_data(rng, some_shape(rng, min_rank=1, empty=0))
    axes = pick(rng, None, some_axes(rng, x.ndim, integer(rng, 1, x.ndim)))
    sizes = int64s(integers(rng, 1, 7, x.ndim if axes is None else len(axes)))
    return Case("CenterCropPad", 18, [x, sizes], {"axes": axes})


def einsum(rng):
    sizes = dict(zip("abcde", integers(rng, 1, 4, 5), strict=True))
    batch = pick(rng, [], some_shape(rng, 1, 2, empty=0))
    ellipsis, dtype = "..." if batch else "", pick(rng, np.float32, np.float64, np.int64)
    terms = ["".join(rng.choice(list(sizes), integer(rng, 1, 3))) for _ in range(integer(rng, 1, 3))]
    shapes = [[pick(rng, size, 1) for size in batch] + [sizes[label] for label in term] for term in terms]
    labels = rng.permutation(sorted(set("".join(terms))))
    output = f" -> {''.join(labels[: integer(rng, 0, len(labels))])}{ellipsis}"
    equation = ",".join(ellipsis + term for term in terms) + pick(rng, output, output, "")
    return Case("Einsum", 12, [tensor(rng, shape, dtype) for shape in shapes], {"equation": equation})


def det(rng):
    shape = some_shape(rng, max_rank=2) + [integer(rng, 1, 5)] * 2
    return Case("Det", some_opset(rng, "Det"), [tensor(rng, shape)])


def loss(rng):
    operator = pick(rng, "NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss")
    batch, classes, *rest = shape = some_shape(rng, min_rank=2, empty=0)
    labels = tensor(rng, [batch, *rest], np.int64, 0, classes - 1)
    ignored = pick(rng, None, -1, classes)
    if ignored is not None:
        labels.flat[1::2] = ignored
    inputs = [tensor(rng, shape), labels, pick(rng, None, tensor(rng, [classes], low=0.5))]
    attributes = {"reduction": pick(rng, None, "none", "sum", "mean"), "ignore_index": ignored}
    outputs = integer(rng, 1, 2) if operator == "SoftmaxCrossEntropyLoss" else 1
    return Case(operator, some_opset(rng, operator, since=13), inputs, attributes, outputs)


def dft(rng):
    opset, inverse, onesided = some_opset(rng, "DFT"), integer(rng, 0, 1), integer(rng, 0, 1)
    shape = some_shape(rng, min_rank=2, max_rank=3, empty=0)
    axis = integer(rng, 0, len(shape) - 1)
    shape[axis] = integer(rng, 2, 17)
    x = tensor(rng, [*shape, 1 + inverse if onesided else integer(rng, 1, 2)])
    length, axis = int64s(pick(rng, None, integer(rng, 2, 20))), pick(rng, axis, axis - x.ndim)
    if inverse and onesided:  # NumPy judges the lengths that do not fit the number of bins
        length = int64s(pick(rng, None, 2 * x.shape[axis] - integer(rng, 1, 2)))
    attributes = {"inverse": inverse, "onesided": onesided}
    if opset < 20:
        return Case("DFT", opset, [x, length], {**attributes, "axis": axis})
    return Case("DFT", opset, [x, length, int64s(axis)], attributes)


def stft(rng):
    length, onesided = integer(rng, 2, 17), integer(rng, 0, 1)
    signal = tensor(rng, [integer(rng, 1, 2), length + integer(rng, 0, 20), pick(rng, 1, 2 - onesided)])
    window, stated = tensor(rng, [length]), int64s(length)
    framing = pick(rng, [window, None], [None, stated], [window, stated])
    return Case("STFT", 17, [signal, int64s(integer(rng, 1, 6)), *framing], {"onesided": onesided})


def window(rng):
    operator = pick(rng, "HannWindow", "HammingWindow", "BlackmanWindow")
    attributes = {"periodic": integer(rng, 0, 1), "output_datatype": pick(rng, None, 11)}
    return Case(operator, 17, [np.array(integer(rng, 3, 20), pick(rng, np.int32, np.int64))], attributes)


def mel_weight_matrix(rng):
    rate = pick(rng, 8000, 16000, 22050)
    counts = [integer(rng, 1, 20), pick(rng, 16, 63, 400, 512), rate]
    edges = [pick(rng, 0, rng.uniform(0, 300)), rng.uniform(0.2, 0.49) * rate]
    return Case("MelWeightMatrix", 17, [*map(int64s, counts), *(np.array(e, np.float32) for e in edges)])


INDEXING = [gather_elements, gather_nd, scatter_elements, scatter_nd, tensor_scatter]
SELECTING = [top_k, non_zero, unique, trilu, one_hot, compress, reverse_sequence, center_crop_pad]
COMPUTING = [einsum, det, loss, dft, stft, window, mel_weight_matrix]


def inverse_real_dft(rng):
    inputs = [tensor(rng, [2, integer(rng, 1, 17), 2]), int64s(integer(rng, 1, 20))]
    return Case("DFT", 20, inputs, {"inverse": 1, "onesided": 1})
