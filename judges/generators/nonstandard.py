"""Random nodes of ONNX Runtime's fused operators, and of those that the standard has retired."""

from judges.generators.attention import RETIRED_OPSET, maybe, small, vendor
from judges.generators.cases import (
    Case,
    int64s,
    integer,
    integers,
    pick,
    some_axis,
    some_shape,
    tensor,
)


def vendor_gelu(rng):
    x = tensor(rng, some_shape(rng, min_rank=1, empty=0))
    bias = tensor(rng, x.shape[-1:])
    return pick(
        rng,
        vendor("Gelu", [x]),
        vendor("BiasGelu", [x, bias]),
        vendor("FastGelu", [x, maybe(rng, bias)]),
        vendor("QuickGelu", [x], {"alpha": maybe(rng, 0.5)}),
    )


def fused_matmul(rng):
    batch = integers(rng, 1, 3, integer(rng, 0, 2))
    m, k, n = integers(rng, 1, 4, 3)
    attributes, inputs = {"alpha": maybe(rng, 0.5)}, []
    for name, matrix in (("A", [m, k]), ("B", [k, n])):
        transposed = attributes[f"trans{name}"] = pick(rng, 0, 1)
        rotated = attributes[f"transBatch{name}"] = pick(rng, 0, 1) if batch else 0
        rows, columns = matrix[::-1] if transposed else matrix
        inputs.append(tensor(rng, [rows, *batch, columns] if rotated else [*batch, rows, columns]))
    return vendor("FusedMatMul", inputs, attributes)


def fused_conv(rng):
    activation, parameters = pick(
        rng,
        *((name, None) for name in (None, "Relu", "Tanh", "Sigmoid", "HardSwish")),
        ("LeakyRelu", [0.3]),
        ("Clip", [-0.2, 0.6]),
        ("HardSigmoid", [0.4, 0.3]),
    )
    sizes = integers(rng, 3, 5, integer(rng, 1, 2))
    weights = small(rng, 4, 1, *[3] * len(sizes))
    inputs = [
        small(rng, 2, 2, *sizes),
        weights,
        maybe(rng, small(rng, 4)),
        maybe(rng, small(rng, 2, 4, *sizes)),
    ]
    attributes = {"activation": activation, "activation_params": parameters, "auto_pad": "SAME_UPPER"}
    return vendor("FusedConv", inputs, attributes | {"group": 2})


def fused_gemm(rng):
    activation, alpha, beta = pick(
        rng,
        *((name, None, None) for name in ("Relu", "Tanh", "Sigmoid", "Softplus", "Softsign")),
        *((name, 0.3, None) for name in ("LeakyRelu", "Elu", "ThresholdedRelu")),
        *((name, 0.4, 0.3) for name in ("HardSigmoid", "ScaledTanh", "ParametricSoftplus")),
        ("Selu", 1.2, None),
    )
    m, k, n = integers(rng, 1, 4, 3)
    attributes = {"activation_gamma": 0.9 if activation == "Selu" else None}
    attributes |= {"activation": activation, "activation_alpha": alpha, "activation_beta": beta}
    inputs = [small(rng, m, k), small(rng, n, k), maybe(rng, small(rng, n))]
    return vendor("FusedGemm", inputs, attributes | {"transB": 1, "alpha": maybe(rng, 0.5)})


def retired_activation(rng):
    alpha, beta = rng.uniform(-2, 2, 2).tolist()
    operator, attributes = pick(
        rng,
        *((name, {"alpha": alpha, "beta": beta}) for name in ("Affine", "ScaledTanh", "ParametricSoftplus")),
        ("Scale", {"scale": alpha}),
        ("ThresholdedRelu", {"alpha": alpha}),
    )
    return Case(operator, RETIRED_OPSET, [tensor(rng, some_shape(rng))], attributes)


def retired_image(rng):
    x = tensor(rng, [*integers(rng, 1, 3, 2), *integers(rng, 5, 7, 2)])
    operator, attributes = pick(
        rng,
        ("ImageScaler", {"scale": 0.5, "bias": tensor(rng, x.shape[1:2]).tolist()}),
        ("Crop", {"border": integers(rng, 0, 2, 4), "scale": maybe(rng, integers(rng, 1, 3, 2))}),
        (
            "MeanVarianceNormalization",
            {"across_channels": pick(rng, 0, 1), "normalize_variance": pick(rng, 0, 1)},
        ),
    )
    return Case(operator, RETIRED_OPSET, [x], attributes)


def dynamic_slice(rng):
    x = tensor(rng, some_shape(rng, min_rank=1))
    bounds = [int64s(integers(rng, low, high, 1)) for low, high in ((-5, 1), (-1, 5))]
    axes = maybe(rng, int64s([some_axis(rng, x.ndim)]))
    return Case("DynamicSlice", RETIRED_OPSET, [x, *bounds, axes])


GENERATORS = [
    vendor_gelu,
    fused_matmul,
    fused_conv,
    fused_gemm,
    retired_activation,
    retired_image,
    dynamic_slice,
]
