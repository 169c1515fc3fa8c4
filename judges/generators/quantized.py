"""Random nodes of quantized operators."""

import numpy as np
from onnx import TensorProto
from onnx.reference import ReferenceEvaluator
from onnx.reference.ops.op_dequantize_packed import GGUF_BLOCK_SIZES, GGUF_FORMATS

from judges.generators.cases import (
    Case,
    broadcastable,
    build_model,
    integer,
    integers,
    pick,
    some_axis,
    some_opset,
    some_shape,
    tensor,
)

BYTES = (np.uint8, np.int8)
FACTOR_TYPES = ((np.uint8, np.uint8), (np.uint8, np.int8), (np.int8, np.int8))


def quantized_values(rng, shape, dtype):
    return tensor(rng, shape, dtype, np.iinfo(dtype).min, np.iinfo(dtype).max)


def weights(rng, shape, dtype):
    """Seven bits: on some processors, ONNX Runtime's sums of two full-range products saturate."""
    return quantized_values(rng, shape, dtype) // dtype(2)


def scales(rng, shape=(), around=0.05):
    return tensor(rng, shape, low=around / 2, high=around * 2)


def scaling(rng, dtype, around=0.05):
    return [scales(rng, (), around), quantized_values(rng, (), dtype)]


def quantized(rng, shape, dtype):
    return [quantized_values(rng, shape, dtype), *scaling(rng, dtype)]


def microsoft(operator, inputs, attributes=None):
    return Case(operator, 1, inputs, attributes or {}, domain="com.microsoft")


def linear_case(rng, operator, data):
    """Per tensor, per axis or blocked. `data` makes the first input from a shape and a quantized type."""
    opset = some_opset(rng, operator, since=10)
    shape = some_shape(rng)
    dtype = pick(rng, *BYTES, *([np.int16, np.uint16] if opset >= 21 else []))
    scale_shape, attributes = [], {}
    if opset >= 13 and shape and all(shape) and rng.random() < 0.7:
        axis = attributes["axis"] = some_axis(rng, len(shape))
        scale_shape = [shape[axis]]
        if opset >= 21 and len(shape) > 1 and rng.random() < 0.5:
            block = attributes["block_size"] = integer(rng, 2, 3)
            scale_shape = list(shape)
            scale_shape[axis] = -(-shape[axis] // block)
    scale = pick(rng, scales(rng, scale_shape), np.full(scale_shape, 0.1, np.float32))
    inputs = [data(shape, dtype), scale, pick(rng, None, quantized_values(rng, scale_shape, dtype))]
    if opset == 13 and rng.random() < 0.5:
        return microsoft(operator, inputs, attributes)
    return Case(operator, opset, inputs, attributes)


def quantize_linear(rng):
    def near_ties(shape, _):
        return np.asarray(tensor(rng, shape, np.int32, -300, 300) * 0.05, np.float32)

    return linear_case(rng, "QuantizeLinear", near_ties)


def dequantize_linear(rng):
    return linear_case(rng, "DequantizeLinear", lambda shape, dtype: quantized_values(rng, shape, dtype))


def dynamic_quantize_linear(rng):
    low, high = pick(rng, (-4, 4), (1, 3), (-3, -1), (0, 0))
    x = tensor(rng, some_shape(rng, empty=0), low=low, high=high)
    return Case("DynamicQuantizeLinear", 11, [x], outputs=3)


def some_convolution(rng):
    """The shapes of input and weights, and the attributes."""
    rank, group = integer(rng, 1, 3), integer(rng, 1, 2)
    channels, filters = integers(rng, 1, 3, 2)
    x = [integer(rng, 1, 2), channels * group, *integers(rng, 3, 6, rank)]
    w = [filters * group, channels, *integers(rng, 1, 2, rank)]
    padding = pick(
        rng,
        {"pads": integers(rng, 0, 1, 2 * rank), "dilations": integers(rng, 1, 2, rank)},
        {"auto_pad": pick(rng, "VALID", "SAME_UPPER", "SAME_LOWER")},
    )
    return x, w, {"group": group, "strides": integers(rng, 1, 2, rank), **padding}


def conv_integer(rng):
    x, w, attributes = some_convolution(rng)
    x_type, w_type = pick(rng, *FACTOR_TYPES)
    zero_points = [pick(rng, None, quantized_values(rng, (), dtype)) for dtype in (x_type, w_type)]
    return Case(
        "ConvInteger",
        10,
        [quantized_values(rng, x, x_type), weights(rng, w, w_type), *zero_points],
        attributes,
    )


def qlinear_conv(rng):
    x, w, attributes = some_convolution(rng)
    x_type, w_type = pick(rng, *FACTOR_TYPES)
    each = pick(rng, [], w[:1])
    filters = [weights(rng, w, w_type), scales(rng, each), np.full(each, integer(rng, 0, 9), w_type)]
    bias = pick(rng, None, tensor(rng, w[:1], np.int32, -999, 999))
    inputs = [*quantized(rng, x, x_type), *filters, *scaling(rng, x_type, 1), bias]
    return Case("QLinearConv", 10, inputs, attributes)


def some_factors(rng, max_batch_rank=2):
    """Values, scale and zero point of both operands. The right one may be scaled by column."""
    m, k, n = integers(rng, 1, 5, 3)
    batch = some_shape(rng, max_rank=max_batch_rank, empty=0)
    a_type, b_type = pick(rng, *FACTOR_TYPES)
    b_shape = [*broadcastable(rng, batch), k, n]
    each = pick(rng, [], [n] if len(b_shape) == 2 else [*b_shape[:-2], 1, n])
    b = [weights(rng, b_shape, b_type), scales(rng, each), weights(rng, each, b_type)]
    return quantized(rng, [*batch, m, k], a_type), b


def matmul_integer(rng):
    (a, _, a_zero), (b, _, b_zero) = some_factors(rng)
    return Case("MatMulInteger", 10, [a, b, pick(rng, None, a_zero), pick(rng, None, b_zero)])


def qlinear_matmul(rng):
    a, b = some_factors(rng)
    return Case("QLinearMatMul", pick(rng, 10, 21), [*a, *b, *scaling(rng, a[0].dtype, 1)])


def matmul_integer_to_float(rng):
    (a, a_scale, a_zero), (b, b_scale, b_zero) = some_factors(rng)
    bias = pick(rng, None, tensor(rng, b.shape[-1:]))
    return microsoft("MatMulIntegerToFloat", [a, b, a_scale, b_scale, a_zero, b_zero, bias])


def dynamic_quantize_matmul(rng):
    (a, _, _), b = some_factors(rng)
    bias = pick(rng, None, tensor(rng, b[0].shape[-1:]))
    return microsoft("DynamicQuantizeMatMul", [tensor(rng, a.shape), *b, bias])


def qgemm(rng):
    a, b = some_factors(rng, max_batch_rank=0)
    addend = tensor(rng, broadcastable(rng, [a[0].shape[0], b[0].shape[1]]), np.int32, -999, 999)
    attributes = {"alpha": pick(rng, None, 0.7), "transA": integer(rng, 0, 1), "transB": integer(rng, 0, 1)}
    for factor, name in ((a, "transA"), (b, "transB")):
        factor[0] = factor[0].T.copy() if attributes[name] else factor[0]
    output = pick(rng, [], scaling(rng, a[0].dtype, 1))
    return microsoft("QGemm", [*a, *b, pick(rng, None, addend), *output], attributes)


def qlinear_binary(rng):
    shape, dtype = some_shape(rng), pick(rng, *BYTES)
    a, b = (quantized(rng, broadcastable(rng, shape), dtype) for _ in range(2))
    return microsoft(pick(rng, "QLinearAdd", "QLinearMul"), [*a, *b, *scaling(rng, dtype, 0.2)])


def qlinear_activation(rng):
    shape, dtype = some_shape(rng, min_rank=1, empty=0), pick(rng, *BYTES)
    unit_interval = [np.float32(1 / 256), dtype(np.iinfo(dtype).min)]
    operator, output, attributes = pick(
        rng,
        ("QLinearSigmoid", unit_interval, {}),
        ("QLinearLeakyRelu", scaling(rng, dtype), {"alpha": pick(rng, None, 0.3)}),
        ("QLinearSoftmax", unit_interval, {"axis": some_axis(rng, len(shape)), "opset": pick(rng, 11, 13)}),
    )
    return microsoft(operator, [*quantized(rng, shape, dtype), *output], attributes)


def qlinear_concat(rng):
    shape, dtype = some_shape(rng, min_rank=1, empty=0), pick(rng, *BYTES)
    axis, inputs = some_axis(rng, len(shape)), scaling(rng, dtype)
    for length in integers(rng, 1, 3, integer(rng, 2, 3)):
        shape[axis] = length
        inputs += quantized(rng, shape, dtype)
    return microsoft("QLinearConcat", inputs, {"axis": axis})


def pool_inputs(rng, rank):
    """Sometimes with equal input and output scales, which cause rounding ties."""
    dtype = pick(rng, *BYTES)
    x = quantized(rng, [integer(rng, 1, 2), *integers(rng, 3, 5, rank + 1)], dtype)
    return [*x, *pick(rng, x[1:], scaling(rng, dtype))]


def qlinear_average_pool(rng):
    rank = integer(rng, 1, 3)
    attributes = {
        "kernel_shape": integers(rng, 2, 3, rank),
        "strides": integers(rng, 1, 2, rank),
        "pads": pick(rng, None, integers(rng, 0, 1, 2 * rank)),
        **{flag: integer(rng, 0, 1) for flag in ("ceil_mode", "count_include_pad", "channels_last")},
    }
    return microsoft("QLinearAveragePool", pool_inputs(rng, rank), attributes)


def qlinear_global_average_pool(rng):
    inputs = pool_inputs(rng, integer(rng, 1, 3))
    return microsoft("QLinearGlobalAveragePool", inputs, {"channels_last": integer(rng, 0, 1)})


GENERATORS = [
    quantize_linear,
    dequantize_linear,
    dynamic_quantize_linear,
    conv_integer,
    qlinear_conv,
    matmul_integer,
    qlinear_matmul,
    matmul_integer_to_float,
    dynamic_quantize_matmul,
    qgemm,
    qlinear_binary,
    qlinear_activation,
    qlinear_concat,
    qlinear_average_pool,
    qlinear_global_average_pool,
]


def reference_outputs(case):
    """ONNX Runtime has no kernels for the packing operators."""
    model, feeds = build_model([case])
    with np.errstate(all="ignore"):
        return ReferenceEvaluator(model).run(None, feeds)


def some_packing(rng):
    """Unpacked values, and the attributes that Pack and Unpack share."""
    shape, bits = some_shape(rng, min_rank=1, max_rank=3), integer(rng, 1, 8)
    axis = some_axis(rng, len(shape))
    shape[axis] *= integer(rng, 1, 5)
    digits = pick(rng, {"bits": bits}, {"radix": integer(rng, 2, 200), "group_size": integer(rng, 1, 8)})
    return tensor(rng, shape, np.uint8, 0, digits.get("radix", 2**bits) - 1), {"axis": axis, **digits}


def packed(rng, x, attributes):
    return Case("Pack", 29, [x], attributes | {"output_type": pick(rng, None, TensorProto.UINT32)})


def pack(rng):
    return packed(rng, *some_packing(rng))


def unpack(rng):
    x, attributes = some_packing(rng)
    (words,) = reference_outputs(packed(rng, x, attributes))
    return Case("Unpack", 29, [words, np.int64(x.shape[attributes["axis"]])], attributes)


def dequantize_packed(rng):
    with_codebook = ("gguf:iq1", "gguf:iq2", "gguf:iq3")  # nnferry refuses these
    name = pick(rng, *(name for name in GGUF_FORMATS if not name.startswith(with_codebook)))
    elements, size = GGUF_BLOCK_SIZES[GGUF_FORMATS[name]]
    x = quantized_values(rng, [2 * size], np.uint8)
    return Case("DequantizePacked", 29, [x], {"format": name, "shape": [2, elements]})
