"""Random nodes of attention, and of the embeddings and normalizations around it."""

import numpy as np

from judges.generators.cases import (
    Case,
    broadcastable,
    int64s,
    integer,
    integers,
    pick,
    some_axis,
    tensor,
)

RETIRED_OPSET = 7


def vendor(operator, inputs, attributes=None, outputs=1):
    return Case(operator, 1, inputs, attributes or {}, outputs, "com.microsoft")


def maybe(rng, value):
    return pick(rng, value, None)


def small(rng, *shape):
    return tensor(rng, shape, low=-1, high=1)


def ids(rng, shape, highest):
    return tensor(rng, shape, np.int32, 0, highest)


def attention(rng):
    opset = pick(rng, 23, 24, 25)
    batch, groups, queries, keys, size, value_size = integers(rng, 1, 3, 6)
    heads = groups * integer(rng, 1, 2)
    attributes = {
        "is_causal": pick(rng, 0, 1),
        "scale": maybe(rng, 0.7),
        "softcap": maybe(rng, 0.5),
        "qk_matmul_output_mode": integer(rng, 0, 3),
    }
    shapes = [(heads, queries, size), (groups, keys, size), (groups, keys, value_size)]
    if pick(rng, True, False):
        attributes |= {"q_num_heads": heads, "kv_num_heads": groups}
        shapes = [(length, count * width) for count, length, width in shapes]
    past = pick(rng, 0, 0, 1, 3)
    if past and queries == 1 and keys > 1:
        attributes["is_causal"] = (
            0  # ONNX Runtime lets a single query attend to every new key, unlike the standard
        )
    if opset >= 25:
        attributes |= {"left_window_size": integer(rng, -1, 2), "right_window_size": integer(rng, -1, 2)}
    cache = [small(rng, batch, groups, past, width) if past else None for width in (size, value_size)]
    mask_shape = [*broadcastable(rng, [batch, heads]), queries, past + keys]
    mask = maybe(rng, tensor(rng, mask_shape, pick(rng, np.float32, np.bool_)))
    inputs = [*(small(rng, batch, *shape) for shape in shapes), mask, *cache]
    if opset >= 24 and not past and pick(rng, True, False):
        return Case("Attention", opset, [*inputs, int64s(integers(rng, 1, keys, batch))], attributes)
    # ONNX Runtime gives a masked score as the lowest float, where the standard has minus infinity.
    shows_scores = attributes["qk_matmul_output_mode"] != 2
    return Case("Attention", opset, inputs, attributes, (4 if shows_scores else 3) if past else 1)


def linear_attention(rng):
    batch, length, groups, size, value_size = integers(rng, 1, 3, 5)
    heads = groups * integer(rng, 1, 2)
    rule = pick(rng, "linear", "gated", "delta", "gated_delta")
    inputs = [
        *(small(rng, batch, length, width) for width in (heads * size, groups * size, groups * value_size)),
        maybe(rng, small(rng, batch, groups, size, value_size)),
        small(rng, batch, length, groups * pick(rng, 1, size)) if "gated" in rule else None,
        small(rng, batch, length, pick(rng, 1, groups)) if "delta" in rule else None,
    ]
    attributes = {"q_num_heads": heads, "kv_num_heads": groups, "update_rule": rule, "scale": maybe(rng, 0.7)}
    return Case("LinearAttention", 27, inputs, attributes, 2)


def causal_convolution(rng):
    batch, channels, length, taps = integers(rng, 1, 4, 4)
    inputs = [
        tensor(rng, [batch, channels, length]),
        small(rng, channels, 1, taps),
        maybe(rng, small(rng, channels)),
        maybe(rng, small(rng, batch, channels, taps - 1)),
    ]
    return Case("CausalConvWithState", 27, inputs, {"activation": pick(rng, None, "silu", "swish")}, 2)


def rotary_operands(rng):
    batch, heads, length, pairs = integers(rng, 1, 3, 4)
    rest = pick(rng, 0, 2)
    size = 2 * pairs + rest
    x = tensor(rng, pick(rng, [batch, heads, length, size], [batch, length, heads * size]))
    attributes = {
        "interleaved": pick(rng, 0, 1),
        "num_heads": heads,
        "rotary_embedding_dim": 2 * pairs if rest else 0,
    }
    return x, (batch, length), pairs, attributes


def rotary(rng):
    x, tokens, pairs, attributes = rotary_operands(rng)
    positions = maybe(rng, ids(rng, tokens, 5).astype(np.int64))
    rows = tokens if positions is None else [6]
    caches = [small(rng, *rows, pairs), small(rng, *rows, pairs)]
    return Case("RotaryEmbedding", 23, [x, *caches, positions], attributes)


def vendor_rotary(rng):
    x, tokens, pairs, attributes = rotary_operands(rng)
    if not attributes["rotary_embedding_dim"]:
        attributes["num_heads"] = pick(rng, 0, attributes["num_heads"])
    positions = ids(rng, pick(rng, tokens, [1]), 3).astype(np.int64)
    return vendor("RotaryEmbedding", [x, positions, small(rng, 6, pairs), small(rng, 6, pairs)], attributes)


def padding_mask(rng, batch, queries, keys, with_starts):
    ends = integers(rng, 1, keys, batch)
    starts = [integer(rng, 0, end - 1) for end in ends] if with_starts else []
    flags = [ids(rng, shape, 1) for shape in ([batch, keys], [batch, queries, keys])]
    return pick(rng, None, np.int32(ends), np.int32(ends + starts), *flags)


def vendor_attention_attributes(rng, heads):
    return {
        "num_heads": heads,
        "unidirectional": pick(rng, 0, 1),
        "scale": maybe(rng, 0.7),
        "mask_filter_value": pick(rng, None, -2.0, float(np.finfo(np.float32).min)),
    }


def projecting_attention(rng):
    batch, heads, length, size, value_size, width = integers(rng, 1, 3, 6)
    attributes = vendor_attention_attributes(rng, heads)
    past = pick(rng, 0, 0, 2)
    if past:
        value_size = size
    widths = [heads * size, heads * size, heads * value_size]
    if size != value_size:
        attributes["qkv_hidden_sizes"] = widths
    inputs = [
        small(rng, batch, length, width),
        small(rng, width, sum(widths)),
        small(rng, sum(widths)),
        padding_mask(rng, batch, length, past + length, with_starts=True),
        small(rng, 2, batch, heads, past, size) if past else None,
        None if past else maybe(rng, small(rng, pick(rng, batch, 1), pick(rng, heads, 1), length, length)),
    ]
    return vendor("Attention", inputs, attributes, 2 if size == value_size else 1)


def multi_head_attention(rng):
    batch, heads, queries, keys, size, value_size = integers(rng, 1, 3, 6)
    past = pick(rng, 0, 0, 2)
    is_split = not past and rng.random() < 0.3
    if past:
        value_size = size
    inputs = [
        small(rng, batch, queries, heads * size),
        *(
            small(rng, batch, heads, keys, width) if is_split else small(rng, batch, keys, heads * width)
            for width in (size, value_size)
        ),
        maybe(rng, small(rng, heads * (2 * size + value_size))),
        padding_mask(rng, batch, queries, past + keys, with_starts=False),
        maybe(rng, small(rng, pick(rng, batch, 1), pick(rng, heads, 1), queries, past + keys)),
        *(small(rng, batch, heads, past, size) if past else None for _ in range(2)),
    ]
    return vendor("MultiHeadAttention", inputs, vendor_attention_attributes(rng, heads), 3 if past else 1)


def skip_normalization(rng):
    shape = integers(rng, 2, 4, 3)
    skip = tensor(rng, pick(rng, shape, shape[1:], [1, *shape[1:]]))
    operator, vectors = pick(rng, ("SkipLayerNormalization", 2), ("SkipSimplifiedLayerNormalization", 1))
    shifts = [maybe(rng, tensor(rng, shape[-1:])) for _ in range(vectors)]
    inputs = [tensor(rng, shape), skip, tensor(rng, shape[-1:]), *shifts]
    return vendor(operator, inputs, {"epsilon": maybe(rng, 0.1)}, pick(rng, 1, 4))


def embed_normalization(rng):
    batch, length = tokens = integers(rng, 1, 4, 2)
    width = integer(rng, 3, 5)
    has_segments = pick(rng, True, False)
    inputs = [
        ids(rng, tokens, 6),
        ids(rng, tokens, 1) if has_segments else None,
        small(rng, 7, width),
        small(rng, 5, width),
        small(rng, 2, width) if has_segments else None,
        small(rng, width),
        small(rng, width),
        maybe(rng, ids(rng, tokens, 1)),
        maybe(rng, ids(rng, [pick(rng, batch, 1), length], 4)),
    ]
    return vendor("EmbedLayerNormalization", inputs, {"epsilon": maybe(rng, 0.1)}, pick(rng, 2, 3))


def early_layer_normalization(rng):
    x = tensor(rng, integers(rng, 2, 4, integer(rng, 1, 3)))
    axis = some_axis(rng, x.ndim)
    operator, outputs = pick(rng, ("LayerNormalization", 3), ("SimplifiedLayerNormalization", 2))
    inputs = [x, *(tensor(rng, x.shape[axis:]) for _ in range(outputs - 1))]
    return Case(operator, 11, inputs, {"axis": axis, "epsilon": maybe(rng, 0.1)}, pick(rng, 1, outputs))


def group_query_attention(rng):
    groups, size = integer(rng, 1, 2), 32
    heads = groups * integer(rng, 1, 2)
    # A padded prompt, one more token for entries of different lengths, or more tokens for one entry.
    fresh, lengths = pick(rng, (4, [4, 4]), (4, [4, 2]), (1, [5, 3]), (3, [5]))
    batch, total = len(lengths), max(lengths)
    parts = [small(rng, batch, fresh, count * size) for count in (heads, groups, groups)]
    inputs = pick(rng, parts, [np.concatenate(parts, -1), None, None])
    cached = pick(rng, total - fresh, total + 2)
    inputs += [small(rng, batch, groups, cached, size) if cached else None for _ in range(2)]
    inputs += [np.int32(lengths) - 1, np.array(total, np.int32)]
    attributes = {
        "num_heads": heads,
        "kv_num_heads": groups,
        "scale": maybe(rng, 0.7),
        "softcap": maybe(rng, 0.5),
        # ONNX Runtime's kernels disagree on how a sliding window treats padding.
        "local_window_size": maybe(rng, 2) if min(lengths) >= fresh else None,
        "do_rotary": pick(rng, 0, 1),
        "rotary_interleaved": pick(rng, 0, 1),
    }
    if attributes["local_window_size"] is None:
        attributes["causal"] = pick(rng, None, None, 0)
    attributes["smooth_softmax"] = pick(rng, None, None, 1)
    if attributes["do_rotary"]:
        pairs = pick(rng, 8, 16)
        positions = maybe(rng, ids(rng, [batch, fresh], 4).astype(np.int64))
        inputs += [small(rng, 8, pairs), small(rng, 8, pairs), positions]
    else:
        inputs += [None] * 3
    bias = small(rng, pick(rng, batch, 1), pick(rng, heads, 1), fresh, total)
    inputs += [maybe(rng, bias), maybe(rng, small(rng, heads))]
    return vendor("GroupQueryAttention", inputs, attributes, 3)


GENERATORS = [
    attention,
    linear_attention,
    causal_convolution,
    rotary,
    vendor_rotary,
    projecting_attention,
    multi_head_attention,
    skip_normalization,
    embed_normalization,
    early_layer_normalization,
    group_query_attention,
]
