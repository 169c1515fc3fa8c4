"""Element-wise functions, reductions, ordering, products, normalizations and losses."""

from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np

from tools.record_mxnet.cases import C, Case, Random, S, Shape, among, x, y

PAIR = "data=n,w other=n,w"
RELATIONS = "equal not_equal greater greater_equal lesser lesser_equal logical_and logical_or logical_xor"


def distinct(random: Random, shape: Shape) -> Any:
    return (random.permutation(np.prod(shape)).reshape(shape) / 8 - 2).astype("float32")


def applied(names: str, argument: Any) -> list[Any]:
    return [getattr(S, name)(argument) for name in names.split()]


def unary() -> Iterator[Case]:
    heads = applied("arcsinh arctan cbrt cosh degrees expm1 gamma gammaln radians rcbrt sinh", x)
    heads += applied("arccos arcsin arctanh erfinv log1p tan", x * 0.515)
    heads += applied("arccosh gamma gammaln log10 log2", x * x + 1)
    heads += [op(x * 1e-7) * 1e7 for op in [S.log1p, S.expm1]]
    heads += [S.smooth_l1(x, scalar=1), S.smooth_l1(x, scalar=1.5), C.quadratic(x, a=2, b=-1, c=3)]
    yield Case("real-functions", heads, "data=n,w")
    heads = applied("fix logical_not rint round trunc", x) + [C.round_ste(x), C.sign_ste(x)]
    ties = [-2.5, -1.5, -0.5, -0.49999997, 0, 0.49999997, 0.5, 1.5, 2.5, -1.7, 1.7, 8388609, -8388609]
    yield Case("rounding", heads, "data=n,w", values={"data": among(ties)})


def binary() -> Iterator[Case]:
    def forms(names: str) -> list[Any]:
        heads = [getattr(S._internal, f"_{name}")(x, y) for name in names.split()]
        heads += [getattr(S._internal, f"_{name}_scalar")(x, scalar=2) for name in names.split()]
        row = S.sum(y, axis=0, keepdims=True)
        return heads + [getattr(S, f"broadcast_{name}")(x, row) for name in names.split()]

    remainders = [x % -3, S._internal._rmod_scalar(x, scalar=7)]
    floats = {"data": among([-3, -1.5, 0, 2, 2.5]), "other": among([-2, 0, 2, 2.5])}
    yield Case("relations", forms(f"{RELATIONS} mod hypot") + remainders, PAIR, values=floats)
    integers = {"data": among([-3, -1, 0, 2, 5], "int32"), "other": among([-2, 0, 2, 3], "int32")}
    heads = forms(f"{RELATIONS} mod") + remainders + [S.add_n(x, y, x), x > 1.5]
    heads += [*applied("floor logical_not relu", x), S.sqrt(x * x + 1), S.amp_cast(x, dtype="float16")]
    yield Case("relations-int32", heads, PAIR, "int32", values=integers)


def precisions() -> Iterator[Case]:
    half = S.amp_cast(x, dtype="float16")
    heads = [
        *S.amp_multicast(half, y, num_outputs=2),
        *S.amp_multicast(half, y, num_outputs=2, cast_narrow=True),
    ]
    yield Case("mixed-precision", heads, PAIR)
    # MXNet has no float16 matrix product on the CPU, so that layer is cast as in mixed precision.
    pooled = S.Pooling(S.relu(x * 0.5 + 0.25), kernel=(2, 2), stride=(2, 2), pool_type="max")
    features = S.max(pooled * (pooled > 0.5), axis=(2, 3))
    scores = S.FullyConnected(S.Cast(features, dtype="float32"), num_hidden=4)
    heads = [S.Cast(S.softmax(scores), dtype="float16"), S.round(x)]
    yield Case("float16-network", heads, dtype="float16")


def reductions() -> Iterator[Case]:
    options: list[dict[str, Any]] = [{}, {"axis": 1}, {"axis": -1, "keepdims": True}, {"keepdims": True}]
    heads = [op(x, **each) for op in [S.argmax, S.argmin, S.norm] for each in options]
    heads += [
        S.norm(x, ord=1, axis=(0, 2)),
        S.argmax_channel(S.flatten(x)),
        S.argmax(S.reshape(x, -1), axis=0),
    ]
    heads += [
        *S.moments(x, axes=(0, 2)),
        *S.moments(x, axes=(1,), keepdims=True),
        *S.moments(x, axes=(0, 1, 2)),
    ]
    heads += [S.nansum(S.log(x), axis=1), S.nanprod(S.sqrt(x), axis=(0, 2), exclude=True)]
    yield Case("searches-and-moments", heads, "data=n,3,w")


def ordering() -> Iterator[Case]:
    options: list[dict[str, Any]] = [{}, {"axis": 0, "is_ascend": True}, {"axis": 1, "is_ascend": False}]
    heads = [op(x, **each) for op in [S.sort, S.argsort, S.topk] for each in options]
    heads += [S.topk(x, k=2, axis=1, ret_typ=result) for result in ["value", "both", "mask"]]
    heads += [S.topk(x, k=0, dtype="int32"), S.argsort(x, dtype="int32")]
    heads += [op(x, axis="None") for op in [S.sort, S.argsort]]
    heads += [S.topk(x, axis="None", k=3, ret_typ=result) for result in ["indices", "mask"]]
    yield Case("ordering", heads, "data=n,3,w", values={"data": distinct})


def products() -> Iterator[Case]:
    flips = [{"transpose_a": a, "transpose_b": b} for a, b in product([False, True], repeat=2)]
    cube, square, vector = x, S.sum(x, axis=1), S.sum(x, axis=(0, 1))
    heads = [S.dot(a, b, **each) for a, b in product([cube, square], repeat=2) for each in flips]
    heads += [S.dot(vector, vector), S.dot(square, vector), S.dot(vector, square)]
    heads += [S.khatri_rao(square, square * 2, square)]
    yield Case("dot", heads, "data=3,n,3")

    linalg = S.linalg
    heads = [linalg.gemm2(x, y, alpha=1.5, **each) for each in flips]
    heads += [linalg.gemm(x, y, x, beta=0.5), linalg.syrk(x), linalg.syrk(x, transpose=True, alpha=2)]
    heads += [linalg.gemm2(S.swapaxes(x, 0, 1), S.swapaxes(y, 0, 1), axis=0, transpose_b=True)]
    switches = product([False, True], repeat=3)
    heads += [linalg.trmm(x, y, transpose=t, rightside=r, lower=low, alpha=2) for t, r, low in switches]
    heads += [op(x, offset=offset) for op in [linalg.extractdiag, linalg.makediag] for offset in [0, 1, -2]]
    heads += [linalg.sumlogdiag(S.abs(x)), linalg.sumlogdiag(S.sum(S.abs(x), axis=0))]
    heads += [linalg.det(x), linalg.det(S.sum(x, axis=0))]
    yield Case("linalg", heads, "data=n,3,3 other=n,3,3")


def normalizations() -> Iterator[Case]:
    heads = [S.L2Normalization(x, mode=mode, eps=0.5) for mode in ["instance", "channel", "spatial"]]
    heads += [S.L2Normalization(x), S.LRN(x, nsize=3), S.LRN(x, nsize=3, alpha=0.3, beta=0.6, knorm=1)]
    heads += [S.InstanceNorm(x), S.InstanceNorm(x, eps=0.5), S.LayerNorm(x), S.LayerNorm(x, axis=1, eps=0.5)]
    heads += [S.LayerNorm(x, output_mean_var=True), S.GroupNorm(x, eps=0.5)]
    heads += [S.GroupNorm(x, num_groups=2, output_mean_var=True)]
    heads += [C.SyncBatchNorm(x, key="shared", fix_gamma=False)]
    yield Case("normalizations", heads, "data=n,4,h,3")
    yield Case("batch-norm-then-relu", [S.relu(S.BatchNorm(x, fix_gamma=False))])


def pooling_v1() -> Iterator[Case]:
    window = {"kernel": (3, 2), "stride": (2, 2), "pad": (1, 1)}
    variants = product(["max", "avg", "sum"], ["valid", "full"])
    heads = [S.Pooling_v1(x, pool_type=kind, pooling_convention=sizes, **window) for kind, sizes in variants]
    heads += [S.Pooling_v1(x, pool_type=kind, global_pool=True, **window) for kind in ["max", "avg", "sum"]]
    yield Case("pooling-v1", [*heads, S.Pooling_v1(x, kernel=(2, 2))])


def softmax_with_lengths() -> Iterator[Case]:
    heads = [S.softmax(x, y, axis=1, use_length=True), S.softmax(x, y, use_length=True, temperature=2)]
    yield Case("softmax-lengths", heads, "data=n,3,3 other=n,3", values={"other": among(range(4), "int32")})


def formulas_of_mxnet_2() -> Iterator[Case]:
    """The tests put the operators of MXNet 2 in place of these heads."""
    keep = y > 0
    log_sigmoid, mish = S.log(S.sigmoid(x)), x * S.tanh(S.Activation(x, act_type="softrelu"))
    gelu_tanh = 0.5 * x * (1 + S.tanh(float(np.sqrt(2 / np.pi)) * (x + 0.044715 * x**3)))
    weights = S.exp(x / 2) * keep
    masked = S.broadcast_div(weights, S.sum(weights, axis=1, keepdims=True) + 1e-30)
    heads = [log_sigmoid, log_sigmoid * 1, mish, mish * 1, S.LeakyReLU(x, act_type="gelu"), gelu_tanh]
    yield Case(
        "formulas-of-mxnet-2", [*heads, masked, S.log(masked)], PAIR, values={"other": among([0, 1, 1])}
    )


def losses() -> Iterator[Case]:
    heads = [S.softmax_cross_entropy(x, y), C.gradientmultiplier(x, scalar=-1)]
    heads += [S.IdentityAttachKLSparseReg(x, penalty=0.1)]
    yield Case("cross-entropy", heads, "data=n,4 other=n", values={"other": among(range(4))})
    yield Case("softmax-of-rows", [S.SoftmaxOutput(x)], "data=n,w")
    steps, count = S.var("steps"), S.var("count")
    heads = [S.CTCLoss(x, y), S.CTCLoss(x, y - 1, blank_label="last")]
    heads += [S.CTCLoss(x, y, steps, use_data_lengths=True)]
    heads += [S.CTCLoss(x, y + 1, steps, count, use_data_lengths=True, use_label_lengths=True)]
    values = {"other": among([1, 1, 2, 2, 1, 0]), "steps": among([5, 6, 2]), "count": among([3, 2, 1])}
    yield Case("ctc", heads, "data=h,n,4 other=n,3 steps=n count=n", values=values)


FAMILIES = [
    unary,
    binary,
    precisions,
    reductions,
    ordering,
    products,
    normalizations,
    pooling_v1,
    softmax_with_lengths,
    formulas_of_mxnet_2,
    losses,
]
