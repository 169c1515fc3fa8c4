"""Random nodes that ONNX Runtime's transformer optimizer writes for GPUs.

ONNX Runtime cannot run them on a CPU, so `fused_outputs` computes what the optimizer has replaced.
"""

import numpy as np

from judges.generators.agreement import onnxruntime_outputs
from judges.generators.attention import maybe, small, vendor
from judges.generators.cases import Case, integer, integers, pick, tensor
from judges.generators.ort_quantizers import with_constants


def bias_add(rng):
    shape = integers(rng, 1, 4, 3)
    return vendor("BiasAdd", [small(rng, *shape), small(rng, shape[-1]), small(rng, *shape)])


def bias_split_gelu(rng):
    width = 2 * integer(rng, 1, 4)
    return vendor("BiasSplitGelu", [tensor(rng, [2, 3, width]), small(rng, width)])


def gemm_fast_gelu(rng):
    k, n = integers(rng, 1, 4, 2)
    return vendor("GemmFastGelu", [tensor(rng, [2, 3, k]), small(rng, k, n), maybe(rng, small(rng, n))])


def group_norm(rng):
    groups, channels_last = integer(rng, 1, 3), pick(rng, 0, 1)
    channels = groups * integer(rng, 1, 3)
    shape = [2, 3, 4, channels] if channels_last else [2, channels, 3, 4]
    inputs = [tensor(rng, shape), small(rng, channels), small(rng, channels)]
    attributes = {
        "groups": groups,
        "channels_last": channels_last,
        "activation": pick(rng, 0, 1),
        "epsilon": 0.1,
    }
    if pick(rng, True, False):
        return vendor("GroupNorm", inputs, attributes)
    skip = small(rng, *pick(rng, shape, [2, channels]))
    return vendor("SkipGroupNorm", [*inputs, skip, maybe(rng, small(rng, channels))], attributes, 2)


def nhwc_conv(rng):
    group = integer(rng, 1, 2)
    inputs = [small(rng, 2, 5, 6, 2 * group), small(rng, 4, 3, 2, 2), maybe(rng, small(rng, 4))]
    attributes = {"group": group, "pads": integers(rng, 0, 1, 4), "strides": integers(rng, 1, 2, 2)}
    return with_constants(vendor("NhwcConv", inputs, attributes))


def packed_attention(rng):
    batch, heads, queries, keys, size = integers(rng, 1, 3, 5)
    separate_queries = [small(rng, batch, queries, heads * size), small(rng, batch, keys, heads, 2, size)]
    inputs = pick(rng, separate_queries, [small(rng, batch, keys, heads, 3, size)])
    return vendor("MultiHeadAttention", inputs, {"num_heads": heads})


def relative_position_bias(rng):
    buckets, distance = pick(rng, (32, 128), (8, 20))
    length = np.int64(pick(rng, 3, 140))
    attributes = {"max_distance": distance, "is_bidirectional": pick(rng, 0, 1)}
    return vendor("RelativePositionBias", [small(rng, buckets, 2), length, length], attributes)


def standard(operator, *inputs, **attributes):
    return onnxruntime_outputs(Case(operator, 21, list(inputs), attributes))[0]


def group_norm_outputs(x, gamma, beta, skip=None, bias=None, *, groups, channels_last, activation, epsilon):
    channel_axis = -1 if channels_last else 1
    total = np.moveaxis(x, channel_axis, 1)
    if skip is not None:
        total = total + (skip[:, :, None, None] if skip.ndim == 2 else np.moveaxis(skip, channel_axis, 1))
    if bias is not None:
        total = total + bias[:, None, None]
    y = standard("GroupNormalization", total, gamma, beta, num_groups=groups, epsilon=epsilon)
    y = y * standard("Sigmoid", y) if activation else y
    return [np.moveaxis(each, 1, channel_axis) for each in (y, total)]


def t5_bias(table, queries, keys, *, max_distance, is_bidirectional):
    ahead = np.arange(keys) - np.arange(queries)[:, None]
    count = len(table) // (2 if is_bidirectional else 1)
    distance = abs(ahead) if is_bidirectional else np.maximum(-ahead, 0)
    exact = count // 2
    growth = np.log(np.float32(np.maximum(distance, 1) / exact)) / np.float32(np.log(max_distance / exact))
    far = np.minimum(exact + (growth * np.float32(count - exact)).astype(int), count - 1)
    buckets = np.where(distance < exact, distance, far) + count * (ahead > 0) * is_bidirectional
    return table.reshape(table.shape[::-1])[None, :, buckets]


def fused_outputs(case):
    match case.operator, case.inputs:
        case "BiasAdd", [x, bias, skip]:
            return [x + bias + skip]
        case "BiasSplitGelu", [x, bias]:
            left, right = np.split(x + bias, 2, -1)
            return [left * standard("Gelu", right)]
        case "GemmFastGelu", [x, w, bias]:
            return [standard("Gelu", x @ w + (0 if bias is None else bias), approximate="tanh")]
        case "NhwcConv", [x, w, bias]:
            y = standard("Conv", np.moveaxis(x, -1, 1), np.moveaxis(w, -1, 1), bias, **case.attributes)
            return [np.moveaxis(y, 1, -1)]
        case "MultiHeadAttention", [*separate, packed]:
            parts = [part.reshape(*packed.shape[:2], -1) for part in np.moveaxis(packed, 3, 0)]
            return onnxruntime_outputs(vendor(case.operator, [*separate, *parts], case.attributes))
        case "RelativePositionBias", inputs:
            return [t5_bias(*inputs, **case.attributes)]
    return group_norm_outputs(*case.inputs, **case.attributes)[: case.outputs]


GENERATORS = [
    bias_add,
    bias_split_gelu,
    gemm_fast_gelu,
    group_norm,
    nhwc_conv,
    packed_attention,
    relative_position_bias,
]
