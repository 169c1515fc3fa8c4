"""Random nodes that onnxruntime-genai's builder and skl2onnx write, and ONNX Runtime's layout optimizer."""

import numpy as np

from judges.generators import quantized
from judges.generators.attention import ids, maybe, rotary_operands, small, vendor
from judges.generators.cases import integer, integers, pick, some_shape, tensor
from judges.generators.ort_quantizers import packed_size, random_bytes, with_constants
from judges.generators.text import texts


def gated_add(rng):
    shape = some_shape(rng, min_rank=1, empty=0)
    return vendor("GatedAdd", [small(rng, *shape), small(rng, *shape), small(rng, *shape[:-1], 1)])


def gated_rms_norm(rng):
    batch, length, heads, size = integers(rng, 1, 4, 4)
    shape = [batch, length, heads * size]
    attributes = {"activation": pick(rng, None, "swish", "sigmoid"), "epsilon": maybe(rng, 0.1)}
    return vendor("GatedRMSNorm", [small(rng, *shape), small(rng, size), tensor(rng, shape)], attributes)


def linear_attention_gate(rng):
    shape = integers(rng, 1, 4, 3)
    b = maybe(rng, tensor(rng, shape))
    inputs = [tensor(rng, shape), small(rng, shape[-1]), small(rng, shape[-1]), b]
    return vendor("LinearAttentionGate", inputs, outputs=1 if b is None else 2)


def vendor_linear_attention(rng):
    batch, length, size, value_size = integers(rng, 1, 3, 4)
    queries, keys, values = pick(rng, (2, 2, 2), (4, 2, 2), (2, 2, 4), (1, 1, 3))
    rule = pick(rng, "linear", "gated", "delta", "gated_delta")
    inputs = [
        *(small(rng, batch, length, width) for width in (queries * size, keys * size, values * value_size)),
        maybe(rng, small(rng, batch, values, size, value_size)),
        small(rng, batch, length, values * pick(rng, 1, size)) if "gated" in rule else None,
        small(rng, batch, length, pick(rng, 1, values)) if "delta" in rule else None,
    ]
    attributes = {
        "q_num_heads": queries,
        "kv_num_heads": values,
        "update_rule": rule,
        "scale": maybe(rng, 0.7),
    }
    return vendor("LinearAttention", inputs, attributes, 2)


def vendor_causal_convolution(rng):
    batch, channels, length, taps = integers(rng, 1, 4, 4)
    dilation, channels_last = integer(rng, 1, 2), pick(rng, 0, 1)

    def sequence(size):
        return small(rng, batch, *((size, channels) if channels_last else (channels, size)))

    inputs = [
        sequence(length),
        small(rng, channels, 1, taps),
        maybe(rng, small(rng, channels)),
        maybe(rng, sequence((taps - 1) * dilation)),
    ]
    attributes = {"activation": maybe(rng, "silu"), "dilation": dilation, "channels_last": channels_last}
    return vendor("CausalConvWithState", inputs, attributes, 2)


def multimodal_rotary(rng):
    x, tokens, pairs, attributes = rotary_operands(rng)
    sections = rng.multinomial(pairs, [1 / 3] * 3).tolist()
    attributes |= {"mrope_section": sections, "mrope_layout": pick(rng, 0, 1), "scale": maybe(rng, 0.7)}
    positions = ids(rng, [3, *tokens], 5).astype(np.int64)
    return vendor("MRotaryEmbedding", [x, positions, small(rng, 6, pairs), small(rng, 6, pairs)], attributes)


def routing(rng, experts, hidden):
    """The tokens and their scores, the attributes, and how many parts the first layer gives."""
    tokens = pick(rng, [3], [2, 2])
    activation = pick(rng, "swiglu", "swiglu", "relu", "gelu", "silu", "identity")
    attributes = {
        "k": integer(rng, 1, 3),
        "normalize_routing_weights": pick(rng, 0, 1),
        "activation_type": activation,
    }
    if activation == "swiglu":
        attributes |= {
            "swiglu_fusion": 1,
            "swiglu_limit": maybe(rng, 0.8),
            "activation_alpha": maybe(rng, 1.7),
            "activation_beta": maybe(rng, 1.0),
        }
    inputs = [small(rng, *tokens, hidden), tensor(rng, [np.prod(tokens), experts])]
    return inputs, attributes, 2 if activation == "swiglu" else 1


def mixture_of_experts(rng):
    experts, hidden, inner = integers(rng, 3, 6, 3)
    inputs, attributes, parts = routing(rng, experts, hidden)
    for n, k in ((parts * inner, hidden), (hidden, inner)):
        inputs += [small(rng, experts, n, k), maybe(rng, small(rng, experts, n))]
    return with_constants(vendor("MoE", inputs, attributes), 2, 3, 4, 5)


def quantized_mixture_of_experts(rng):
    experts, hidden, inner = 4, pick(rng, 32, 64), pick(rng, 32, 48)
    inputs, attributes, parts = routing(rng, experts, hidden)
    # ONNX Runtime rounds the activations for blocks of 8 bits.
    bits, block_size = pick(rng, (4, None), (4, 16), (8, None), (2, 16))
    has_zero_points, zero_points = pick(rng, False, True), []
    for n, k in ((parts * inner, hidden), (hidden, inner)):
        blocks = [experts, n, k // block_size] if block_size else [experts, n]
        weights = random_bytes(rng, experts, n, packed_size(k, bits))
        inputs += [weights, quantized.scales(rng, blocks, 0.5 / 2**bits), maybe(rng, small(rng, experts, n))]
        zero_points.append(
            random_bytes(rng, *blocks[:-1], packed_size(blocks[-1], bits)) if has_zero_points else None
        )
    inputs += [None, None, None, *zero_points, None, pick(rng, None, None, abs(small(rng, *inputs[1].shape)))]
    attributes |= {"expert_weight_bits": bits, "block_size": block_size}
    return with_constants(vendor("QMoE", inputs, attributes), *range(2, 14))


def distances(rng):
    rows, others, length = integers(rng, 1, 5, 3)
    dtype = pick(rng, np.float32, np.float64)
    inputs = [tensor(rng, [count, length], dtype) for count in (rows, others)]
    return vendor("CDist", inputs, {"metric": pick(rng, "euclidean", "sqeuclidean")})


def tokenizer(rng):
    rule = pick(
        rng,
        {"tokenexp": pick(rng, "[ab]+", "a|ab", r"\b\w\w+\b", "é?a")},
        {"separators": pick(rng, [" "], [" +", ","], ["a|ab"])},
    )
    attributes = pick(rng, rule, rule, rule | {"mincharnum": 2}, {"tokenexp": "."}, {"separators": [""]})
    x = texts(rng, some_shape(rng, min_rank=1, max_rank=2, empty=0), "abé ,", longest=9)
    return vendor(
        "Tokenizer", [x], {"mincharnum": 1, "mark": pick(rng, 0, 1), "pad_value": "#", **attributes}
    )


def murmur_hash(rng):
    shape = some_shape(rng, empty=0)
    keys = pick(
        rng,
        texts(rng, shape, "abé", longest=9),
        tensor(rng, shape, pick(rng, np.int32, np.int64, np.float32)),
    )
    return vendor("MurmurHash3", [keys], {"seed": maybe(rng, 42), "positive": pick(rng, None, 0)})


def channels_last_conv(rng):
    case = quantized.qlinear_conv(rng)
    inputs = [np.moveaxis(case.inputs[0], 1, -1), *case.inputs[1:]]
    return with_constants(vendor("QLinearConv", inputs, case.attributes | {"channels_last": 1}))


def channels_last_max_pool(rng):
    rank = integer(rng, 1, 2)
    x = quantized.quantized_values(rng, [2, *integers(rng, 4, 6, rank), 3], pick(rng, *quantized.BYTES))
    attributes = {
        "kernel_shape": integers(rng, 2, 3, rank),
        "strides": integers(rng, 1, 2, rank),
        "pads": integers(rng, 0, 1, 2 * rank),
    }
    return vendor("NhwcMaxPool", [x], attributes)


WITHOUT_DECOMPOSITION = [murmur_hash, tokenizer]
GENERATORS = [
    channels_last_conv,
    channels_last_max_pool,
    distances,
    gated_add,
    gated_rms_norm,
    linear_attention_gate,
    mixture_of_experts,
    multimodal_rotary,
    quantized_mixture_of_experts,
    vendor_causal_convolution,
    vendor_linear_attention,
]
