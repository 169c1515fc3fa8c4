"""Random nodes of convolution and pooling."""

import math

import numpy as np

from judges.generators.agreement import onnxruntime_outputs
from judges.generators.cases import Case, int64s, integer, integers, pick, some_opset, tensor


def window(rng, dilated, ceil_mode=False):
    """Attributes, and spatial sizes that hold at least one window."""
    rank = integer(rng, 1, 3)
    kernel = integers(rng, 1, 3, rank)
    auto_pad = pick(rng, None, None, None, "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER")
    same = auto_pad in ("SAME_UPPER", "SAME_LOWER")
    # To pad to the same size, ONNX Runtime ignores dilations, and crops where the stride exceeds the kernel.
    dilations = pick(rng, None, integers(rng, 1, 3, rank)) if dilated and not same else None
    strides = pick(rng, None, *[[integer(rng, 1, size if same else 3) for size in kernel]] * 3)
    attributes = {"kernel_shape": kernel, "auto_pad": auto_pad, "dilations": dilations, "strides": strides}
    if auto_pad in (None, "NOTSET"):
        attributes["pads"] = pick(rng, None, *[[integer(rng, 0, size - 1) for size in 2 * kernel]] * 3)
        attributes["ceil_mode"] = pick(rng, None, 0, 1, 1) if ceil_mode else None
    extents = [(size - 1) * step + 1 for size, step in zip(kernel, dilations or [1] * rank, strict=True)]
    return attributes, [extent + integer(rng, 0, 5) for extent in extents]


def channels(rng):
    """Groups, and the input and output channels of each: few, depthwise, or past a vector's width."""
    return pick(rng, integers(rng, 1, 3, 3), [integer(rng, 2, 20), 1, 1], [1, *integers(rng, 4, 36, 2)])


def conv(rng):
    attributes, sizes = window(rng, dilated=True)
    groups, inputs, outputs = channels(rng)
    x = tensor(rng, [integer(rng, 1, 2), groups * inputs, *sizes])
    weights = tensor(rng, [groups * outputs, inputs, *attributes["kernel_shape"]])
    bias = pick(rng, None, tensor(rng, [groups * outputs]))
    attributes |= {"group": groups, "kernel_shape": pick(rng, None, attributes["kernel_shape"])}
    return Case(
        "Conv",
        some_opset(rng, "Conv"),
        [x, weights, bias],
        attributes,
        constants=pick(rng, (), (1, 2), (1, 2)),
    )


def conv_transpose(rng):
    attributes, sizes = window(rng, dilated=True)
    groups, inputs, outputs = channels(rng)
    kernel, strides = attributes["kernel_shape"], attributes["strides"] or [1] * len(sizes)
    x = tensor(rng, [integer(rng, 1, 2), groups * inputs, *sizes])
    weights = tensor(rng, [groups * inputs, outputs, *kernel])
    bias = pick(rng, None, tensor(rng, [groups * outputs]))
    attributes["group"] = groups
    attributes["output_padding"] = pick(rng, None, [integer(rng, 0, stride - 1) for stride in strides])
    if attributes["auto_pad"] != "VALID" and rng.random() < 0.3:
        attributes["pads"] = None
        attributes["output_shape"] = [
            (size - 1) * stride + integer(rng, 1, taps)
            for size, stride, taps in zip(sizes, strides, kernel, strict=True)
        ]
    opset = some_opset(rng, "ConvTranspose")
    return Case("ConvTranspose", opset, [x, weights, bias], attributes, constants=pick(rng, (), (1, 2)))


def images(rng, sizes, dtype=np.float32):
    return tensor(rng, [integer(rng, 1, 3), pick(rng, 1, 2, 3, 17), *sizes], dtype)


def max_pool(rng):
    opset = some_opset(rng, "MaxPool")
    attributes, sizes = window(rng, dilated=opset >= 10, ceil_mode=opset >= 10)
    dtype = pick(rng, np.float32, np.int8, np.uint8) if opset >= 12 else np.float32
    return Case("MaxPool", opset, [images(rng, sizes, dtype)], attributes)


def max_pool_indices(rng):
    opset = some_opset(rng, "MaxPool", since=8)
    attributes, sizes = window(rng, dilated=opset >= 10, ceil_mode=opset >= 10)
    x = images(rng, sizes, pick(rng, np.float32, np.int8)).astype(np.float32)  # whole numbers make ties
    return Case("MaxPool", opset, [x], attributes | {"storage_order": pick(rng, None, 0, 1, 1)}, outputs=2)


def average_pool(rng):
    opset = some_opset(rng, "AveragePool")
    attributes, sizes = window(rng, dilated=opset >= 19, ceil_mode=opset >= 10)
    attributes["count_include_pad"] = pick(rng, None, 0, 1, 1)
    return Case("AveragePool", opset, [images(rng, sizes)], attributes)


def lp_pool(rng):
    opset = some_opset(rng, "LpPool")
    attributes, sizes = window(rng, dilated=opset >= 18, ceil_mode=opset >= 18)
    return Case("LpPool", opset, [images(rng, sizes)], attributes | {"p": pick(rng, None, 1, 2, 3)})


def global_pool(rng):
    operator = pick(rng, "GlobalAveragePool", "GlobalMaxPool", "GlobalLpPool")
    attributes = {"p": pick(rng, None, 1, 3)} if operator == "GlobalLpPool" else {}
    return Case(
        operator,
        some_opset(rng, operator),
        [images(rng, integers(rng, 1, 5, integer(rng, 1, 3)))],
        attributes,
    )


def max_unpool(rng):
    rank = integer(rng, 1, 3)
    kernel, strides = integers(rng, 2, 3, rank), integers(rng, 1, 3, rank)
    pads = pick(rng, None, integers(rng, 0, 1, 2 * rank))
    x = images(rng, integers(rng, 2, 4, rank))
    padding = np.reshape(pads or [0] * 2 * rank, (2, rank)).sum(axis=0)
    shape = [*x.shape[:2], *((np.array(x.shape[2:]) - 1) * strides + kernel - padding)]
    stated = pick(rng, None, [*shape[:2], *(size + integer(rng, 0, 2) for size in shape[2:])])
    indices = tensor(rng, x.shape, np.int64, 0, math.prod(shape) - 1)
    attributes = {"kernel_shape": kernel, "strides": strides, "pads": pads}
    return Case("MaxUnpool", some_opset(rng, "MaxUnpool"), [x, indices, int64s(stated)], attributes)


def col2im(rng):
    attributes, sizes = window(rng, dilated=True)
    block, rank = attributes.pop("kernel_shape"), len(sizes)
    del attributes["auto_pad"]
    if rank != 2:
        attributes["dilations"] = None  # ONNX Runtime misplaces the blocks
    padded = sizes + np.reshape(attributes.get("pads") or [0] * 2 * rank, (2, rank)).sum(axis=0)
    extents = (np.array(block) - 1) * (attributes["dilations"] or 1) + 1
    blocks = math.prod((padded - extents) // (attributes["strides"] or 1) + 1)
    x = tensor(rng, [integer(rng, 1, 2), integer(rng, 1, 3) * math.prod(block), blocks])
    return Case("Col2Im", 18, [x, int64s(sizes), int64s(block)], attributes, constants=pick(rng, (), (1, 2)))


GENERATORS = {
    col2im: 40,
    conv: 120,
    conv_transpose: 100,
    max_pool: 80,
    max_pool_indices: 200,
    average_pool: 120,
    lp_pool: 60,
    global_pool: 30,
    max_unpool: 40,
}


def max_pool_padded_to_same(rng):
    """With the dilations and strides that `window` avoids, because ONNX Runtime gets them wrong."""
    rank = integer(rng, 1, 3)
    attributes = {name: integers(rng, 1, 3, rank) for name in ("kernel_shape", "strides", "dilations")}
    attributes |= {"auto_pad": pick(rng, "SAME_UPPER", "SAME_LOWER"), "storage_order": integer(rng, 0, 1)}
    x = images(rng, integers(rng, 5, 8, rank))
    return Case("MaxPool", some_opset(rng, "MaxPool", since=10), [x], attributes, outputs=2)


def judge_with_explicit_pads(case):
    """ONNX Runtime's outputs for the pads that the specification's formula gives."""
    attributes = dict(case.attributes)
    sizes = np.array(case.inputs[0].shape[2:])
    kernel, strides, dilations = (
        np.array(attributes[name]) for name in ("kernel_shape", "strides", "dilations")
    )
    total = np.maximum((-(-sizes // strides) - 1) * strides + (kernel - 1) * dilations + 1 - sizes, 0)
    smaller, larger = (total // 2).tolist(), (total - total // 2).tolist()
    attributes["pads"] = smaller + larger if attributes.pop("auto_pad") == "SAME_UPPER" else larger + smaller
    return onnxruntime_outputs(Case(case.operator, case.opset, case.inputs, attributes, case.outputs))


def long_filter(rng):
    """A moving average, whose equal terms make the rounding errors of a running sum add up."""
    taps = integer(rng, 200, 300)
    x = np.full([1, 1, taps + 3], rng.uniform(1, 2), np.float32)
    return Case("Conv", 11, [x, np.full([1, 1, taps], 1 / taps, np.float32)], constants=(1,))
