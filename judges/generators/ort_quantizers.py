"""Random nodes that ONNX Runtime's dynamic and weight-only quantizers write."""

from dataclasses import replace

import ml_dtypes
import numpy as np

from judges.generators import recurrent
from judges.generators.attention import ids, maybe, padding_mask, small, vendor, vendor_attention_attributes
from judges.generators.cases import broadcastable, integer, integers, pick, some_shape, tensor
from judges.generators.quantized import BYTES, quantized, quantized_values, scales, scaling, weights


def with_constants(case, *positions):
    """By default, all inputs but the first."""
    return replace(case, constants=positions or tuple(range(1, len(case.inputs))))


def random_bytes(rng, *shape):
    return quantized_values(rng, shape, np.uint8)


def packed_size(count, bits):
    return -(-count * bits // 8)


def matmul_nbits(rng):
    bits, block_size = pick(rng, 2, 4, 4, 8), pick(rng, 16, 32)
    k, n = pick(rng, 64, 96, 40), pick(rng, 3, 8, 130)
    blocks = -(-k // block_size)
    zero_points = maybe(rng, random_bytes(rng, n, packed_size(blocks, bits)))
    order = None
    if bits == 4 and rng.random() < 0.5:
        zero_points = maybe(rng, tensor(rng, [n, blocks], low=0, high=15))
        order = maybe(rng, ids(rng, [k], blocks - 1)) if k % block_size == 0 else None
    inputs = [
        small(rng, *some_shape(rng, max_rank=2, empty=0), k),
        random_bytes(rng, n, blocks, block_size * bits // 8),
        scales(rng, [n, blocks]),
        zero_points,
        order,
        maybe(rng, small(rng, n)),
    ]
    return with_constants(
        vendor("MatMulNBits", inputs, {"K": k, "N": n, "bits": bits, "block_size": block_size})
    )


def matmul_bnb4(rng):
    k, n, block_size = pick(rng, 7, 64), pick(rng, 5, 80), pick(rng, 16, 64)
    inputs = [
        small(rng, *some_shape(rng, min_rank=1, max_rank=2, empty=0), k),
        random_bytes(rng, packed_size(n * k, 4)),
        scales(rng, [-(-n * k // block_size)], around=1),
    ]
    attributes = {"K": k, "N": n, "block_size": block_size, "quant_type": pick(rng, 0, 1)}
    return with_constants(vendor("MatMulBnb4", inputs, attributes))


def gather_block_quantized(rng):
    shape = [pick(rng, 3, 20), *pick(rng, [], [2]), pick(rng, 17, 32, 48)]
    dtype = pick(rng, np.uint8, ml_dtypes.uint4, ml_dtypes.int4, ml_dtypes.float8_e4m3fn)
    gathered, quantized_axis = (0, -1) if dtype is np.uint8 else integers(rng, -1, 1, 2)
    bits = pick(rng, 2, 4, 8) if dtype is np.uint8 else 4
    per_element = 8 // bits if dtype is np.uint8 else 1
    blocks = list(shape)
    blocks[quantized_axis] = -(-shape[quantized_axis] * per_element // 16)

    def values(sizes):
        return (
            random_bytes(rng, *sizes)
            if dtype is np.uint8
            else tensor(rng, sizes, np.int8, -7, 7).astype(dtype)
        )

    zero_points = maybe(rng, values([*blocks[:-1], -(-blocks[-1] // per_element)]))
    if dtype is ml_dtypes.float8_e4m3fn:
        zero_points = None
    size = shape[gathered]
    indices = tensor(
        rng, some_shape(rng, max_rank=2, empty=0), pick(rng, np.int32, np.int64), -size - 2, size + 1
    )
    attributes = {"bits": bits, "block_size": 16, "gather_axis": gathered, "quantize_axis": quantized_axis}
    case = vendor(
        "GatherBlockQuantized", [values(shape), indices, scales(rng, blocks), zero_points], attributes
    )
    return with_constants(case, 0, 2, 3)


def dynamic_quantize_lstm(rng):
    steps, batch, width, hidden = integer(rng, 1, 7), *integers(rng, 1, 4, 3)
    direction = pick(rng, "forward", "reverse", "bidirectional")
    passes = 2 if direction == "bidirectional" else 1
    each = pick(rng, [passes], [passes, 4 * hidden])
    dtype = pick(rng, *BYTES)
    zero_point = np.full(each, 64 if dtype is np.uint8 else 0, dtype)
    inputs = [
        small(rng, steps, batch, width),
        weights(rng, [passes, width, 4 * hidden], dtype),
        weights(rng, [passes, hidden, 4 * hidden], dtype),
        maybe(rng, small(rng, passes, 8 * hidden)),
        maybe(rng, tensor(rng, [batch], np.int32, 1, steps)),
        *(maybe(rng, small(rng, passes, batch, hidden)) for _ in range(2)),
        pick(rng, None, None, small(rng, passes, 3 * hidden)),
        *(scales(rng, each, 0.01), zero_point, scales(rng, each, 0.01), zero_point),
    ]
    attributes = {
        "hidden_size": hidden,
        "direction": direction,
        "clip": pick(rng, None, None, 0.4),
        **pick(rng, {}, {}, recurrent.some_activations(rng, 3 * passes, recurrent.PLAIN)),
    }
    return with_constants(vendor("DynamicQuantizeLSTM", inputs, attributes, 3), 1, 2, 3, *range(7, 12))


def quantized_attention(rng):
    batch, heads, length, size = integers(rng, 1, 3, 4)
    past, width = pick(rng, 0, 0, 2), heads * size
    each = pick(rng, [], [3 * width])
    dtype = pick(rng, *BYTES)
    x, x_scale, x_zero_point = quantized(rng, [batch, length, width], np.uint8)
    inputs = [
        x,
        weights(rng, [width, 3 * width], dtype),
        small(rng, 3 * width),
        x_scale,
        scales(rng, each, 0.002),
        padding_mask(rng, batch, length, past + length, with_starts=True),
        maybe(rng, x_zero_point),
        maybe(rng, weights(rng, each, dtype)),
        small(rng, 2, batch, heads, past, size) if past else None,
    ]
    case = vendor("QAttention", inputs, vendor_attention_attributes(rng, heads), 2 if past else 1)
    return with_constants(case, 1, 2, 4, 7)


def quantized_embedding(rng):
    tokens, width, dtype = integers(rng, 1, 4, 2), integer(rng, 3, 6), pick(rng, *BYTES)
    parts = [quantized(rng, shape, dtype) for shape in ([9, width], [4, width], [2, width], [width], [width])]
    segments = maybe(rng, ids(rng, tokens, 1))
    if segments is None:
        parts[2] = [None] * 3
    values, part_scales, zero_points = zip(*parts, strict=True)
    inputs = [
        ids(rng, tokens, 8),
        segments,
        *values,
        maybe(rng, ids(rng, tokens, 1)),
        *part_scales,
        *zero_points,
    ]
    case = vendor("QEmbedLayerNormalization", inputs, {"epsilon": maybe(rng, 0.1)}, 2)
    return with_constants(case, *range(2, 7), *range(8, 18))


def qlinear_where(rng):
    shape = some_shape(rng, empty=0)
    choices = [quantized(rng, broadcastable(rng, shape), np.uint8) for _ in range(2)]
    inputs = [tensor(rng, shape, np.bool_), *choices[0], *choices[1], *scaling(rng, np.uint8)]
    return with_constants(vendor("QLinearWhere", inputs), 2, 3, 5, 6, 7, 8)


GENERATORS = [
    dynamic_quantize_lstm,
    gather_block_quantized,
    matmul_bnb4,
    matmul_nbits,
    qlinear_where,
    quantized_attention,
    quantized_embedding,
]
