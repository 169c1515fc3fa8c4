"""Random nodes of reductions, Softmax, normalizations and matrix products."""

import numpy as np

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
    some_type,
    tensor,
)

REDUCTIONS = ["L1", "L2", "LogSum", "LogSumExp", "Max", "Mean", "Min", "Prod", "Sum", "SumSquare"]


def flag(rng):
    return pick(rng, None, 0, 1)


def epsilon(rng):
    return pick(rng, None, 1e-3, 0.5)


def reduction(rng):
    operator = "Reduce" + pick(rng, *REDUCTIONS)
    opset = some_opset(rng, operator)
    inexact = operator in ("ReduceL2", "ReduceLogSum", "ReduceLogSumExp")
    dtype = np.float32 if inexact else some_type(rng, operator, opset)
    shape = some_shape(
        rng, empty=0 if operator == "ReduceMean" else 0.1
    )  # the mean of an empty tensor is undefined
    x = tensor(rng, shape, dtype, low=0 if operator == "ReduceLogSum" else -2, high=2)
    axes = some_axes(rng, x.ndim, integer(rng, 0, x.ndim), negative=opset >= 11)
    attributes = {"keepdims": flag(rng)}
    if opset < (13 if operator == "ReduceSum" else 18):
        return Case(operator, opset, [x], attributes | {"axes": axes or None})
    attributes["noop_with_empty_axes"] = flag(rng)
    inputs = [x, int64s(axes or pick(rng, None, []))]
    return Case(operator, opset, inputs, attributes, constants=pick(rng, (), (1,)))


def arg_extreme(rng):
    operator = pick(rng, "ArgMax", "ArgMin")
    opset = some_opset(rng, operator)
    x = tensor(rng, some_shape(rng, min_rank=1, empty=0), np.int32, low=0, high=2)  # with ties
    attributes = {
        "axis": pick(rng, None, some_axis(rng, x.ndim, negative=opset >= 11)),
        "keepdims": flag(rng),
        "select_last_index": flag(rng) if opset >= 12 else None,
    }
    return Case(operator, opset, [x.astype(pick(rng, np.float32, np.int32))], attributes)


def cumulative(rng):
    operator = pick(rng, "CumSum", "CumProd")
    opset = some_opset(rng, operator)
    x = tensor(rng, some_shape(rng, min_rank=1), some_type(rng, operator, opset))
    axis = np.array(some_axis(rng, x.ndim), pick(rng, np.int32, np.int64))
    attributes = {"exclusive": flag(rng), "reverse": flag(rng)}
    return Case(operator, opset, [x, axis], attributes, constants=pick(rng, (), (1,)))


def softmax(rng):
    operator = pick(rng, "Softmax", "LogSoftmax", "Hardmax")
    opset = some_opset(rng, operator)
    x = tensor(rng, some_shape(rng, min_rank=1)) * pick(rng, 1, 100)
    axis = some_axis(rng, x.ndim, negative=opset >= 11)
    return Case(operator, opset, [x], {"axis": pick(rng, None, axis, axis) if x.ndim > 1 else axis})


def batch_normalization(rng):
    opset = some_opset(rng, "BatchNormalization")
    x = tensor(rng, some_shape(rng, min_rank=2, max_rank=5, empty=0))
    spatial = flag(rng) if opset < 9 else None
    shape = x.shape[1:] if spatial == 0 else x.shape[1:2]
    inputs = [x, *(tensor(rng, shape) for _ in range(3)), tensor(rng, shape, low=0.1)]
    attributes = {"epsilon": epsilon(rng), "spatial": spatial}
    if opset >= 14 and rng.random() < 0.4 and x.size > 2 * x.shape[1]:
        attributes |= {"training_mode": 1, "momentum": pick(rng, None, 0.5)}
        return Case("BatchNormalization", opset, inputs, attributes, outputs=3)
    return Case("BatchNormalization", opset, inputs, attributes, constants=pick(rng, (), (1, 2, 3, 4)))


def channel_normalization(rng):
    operator = pick(rng, "InstanceNormalization", "GroupNormalization")
    groups = integer(rng, 1, 3)
    channels = groups * integer(rng, 1, 2)
    x = tensor(rng, [integer(rng, 1, 2), channels, *integers(rng, 3, 4, integer(rng, 1, 3))])
    opset = some_opset(rng, operator, since=21 if operator == "GroupNormalization" else 7)  # 18 is withdrawn
    attributes = {"epsilon": epsilon(rng), "num_groups": groups if operator == "GroupNormalization" else None}
    return Case(operator, opset, [x, tensor(rng, [channels]), tensor(rng, [channels])], attributes)


def layer_normalization(rng):
    x = tensor(rng, [*some_shape(rng, max_rank=3, empty=0), integer(rng, 3, 9)])
    axis = pick(rng, None, some_axis(rng, x.ndim))
    row = x.shape[-1 if axis is None else axis :]
    scale, bias = (tensor(rng, pick(rng, row, broadcastable(rng, x.shape))) for _ in range(2))
    attributes = {"axis": axis, "epsilon": epsilon(rng)}
    if rng.random() < 0.3:
        return Case("RMSNormalization", 23, [x, scale], attributes)
    return Case("LayerNormalization", 17, [x, scale, pick(rng, None, bias)], attributes, integer(rng, 1, 3))


def lp_normalization(rng):
    x = tensor(rng, some_shape(rng, min_rank=1)) * pick(rng, 0, 1, 1, 1)
    attributes = {"axis": pick(rng, None, some_axis(rng, x.ndim)), "p": pick(rng, None, 1, 2)}
    return Case("LpNormalization", some_opset(rng, "LpNormalization"), [x], attributes)


def mean_variance_normalization(rng):
    x = tensor(rng, integers(rng, 3, 4, 4))
    attributes = {"axes": pick(rng, None, some_axes(rng, 4, integer(rng, 2, 4)))}
    opset = some_opset(rng, "MeanVarianceNormalization")
    return Case("MeanVarianceNormalization", opset, [x], attributes)


def local_response_normalization(rng):
    attributes = {name: pick(rng, None, rng.uniform(0.5, 2)) for name in ("alpha", "beta", "bias")}
    attributes["size"] = pick(rng, 1, 3, 5, 7)
    return Case("LRN", some_opset(rng, "LRN"), [tensor(rng, integers(rng, 1, 6, 4))], attributes)


def matrix_sizes(rng):
    """Some are empty, and some span several of the engine's tiles."""
    return [pick(rng, 0, 1, 1, *integers(rng, 2, 9, 6), *integers(rng, 10, 70, 3)) for _ in range(3)]


def gemm(rng):
    opset = some_opset(rng, "Gemm")
    rows, depth, columns = matrix_sizes(rng)
    attributes = {"transA": flag(rng), "transB": flag(rng)}
    attributes |= {name: pick(rng, None, 0.0, *rng.uniform(-2, 2, 2)) for name in ("alpha", "beta")}
    a = tensor(rng, [depth, rows] if attributes["transA"] else [rows, depth])
    b = tensor(rng, [columns, depth] if attributes["transB"] else [depth, columns])
    c = tensor(rng, broadcastable(rng, [rows, columns]))
    inputs = [a, b, c if opset < 11 else pick(rng, c, c, None)]
    return Case("Gemm", opset, inputs, attributes, constants=pick(rng, (), (1,), (1, 2), (1, 2)))


def matmul(rng):
    opset = some_opset(rng, "MatMul")
    dtype = pick(rng, np.float32, some_type(rng, "MatMul", opset))
    rows, depth, columns = matrix_sizes(rng)
    batch = some_shape(rng, max_rank=2)
    a = pick(rng, [depth], *[[*broadcastable(rng, batch), rows, depth]] * 3)
    b = pick(rng, [depth], *[[*broadcastable(rng, batch), depth, columns]] * 3)
    return Case(
        "MatMul", opset, [tensor(rng, a, dtype), tensor(rng, b, dtype)], constants=pick(rng, (), (0,), (1,))
    )


GENERATORS = {
    reduction: 400,
    arg_extreme: 60,
    cumulative: 40,
    softmax: 90,
    batch_normalization: 50,
    channel_normalization: 30,
    layer_normalization: 40,
    lp_normalization: 20,
    mean_variance_normalization: 15,
    local_response_normalization: 20,
    gemm: 80,
    matmul: 80,
}
