"""The operators of plain convolutional networks."""

from collections.abc import Iterator
from itertools import product
from typing import Any

from tools.record_mxnet.cases import DATA, Case, S, x, y


def activations() -> Iterator[Case]:
    kinds = ["relu", "sigmoid", "tanh", "softrelu", "softsign"]
    yield Case("activation", [S.Activation(x, act_type=kind) for kind in kinds], "data=n,w")
    leaky = [S.LeakyReLU(x, act_type=kind)[0] for kind in ["leaky", "elu", "selu", "gelu", "rrelu"]]
    leaky += [S.LeakyReLU(x, act_type=kind, slope=0.6) for kind in ["leaky", "elu"]]
    leaky += [S.LeakyReLU(x), S.LeakyReLU(x, act_type="rrelu", lower_bound=0.4, upper_bound=0.9)[0]]
    yield Case("leaky-relu", leaky, "data=n,w")
    for shape in ["n,3", "n,3,3", "n,3,h,3"]:
        shared = S.LeakyReLU(x, S.var("one_gamma", shape=(1,)), act_type="prelu")
        yield Case(f"prelu-{shape}", [S.LeakyReLU(x, act_type="prelu"), shared], f"data={shape}")
    bounded = [S.clip(x, -0.5, 1), S.hard_sigmoid(x), S.hard_sigmoid(x, alpha=0.7, beta=0.2)]
    yield Case("bounded", bounded, "data=n,w")
    options: list[dict[str, Any]] = [{}, {"axis": 0}, {"axis": 1}, {"temperature": 2.5}, {"dtype": "float64"}]
    for op in [S.softmax, S.log_softmax, S.softmin]:
        yield Case(op.__name__, [op(x, **each) for each in options], "data=n,3,w")
    modes = [S.SoftmaxActivation(x), S.SoftmaxActivation(x, mode="channel")]
    yield Case("softmax-activation", modes, "data=n,3,w")


def arithmetic() -> Iterator[Case]:
    anywhere = "abs ceil cos erf exp floor negative reciprocal relu sigmoid sign sin softsign square tanh"
    unary = [getattr(S, op)(x) for op in anywhere.split()] + [op(S.abs(x)) for op in [S.log, S.sqrt, S.rsqrt]]
    yield Case("unary", unary, "data=n,w")
    yield Case("cast", [S.Cast(x, dtype=to) for to in ["float16", "float32", "float64", "int32"]], "data=n,w")
    pairs = [x + y, x - y, x * y, x / y, S.maximum(x, y), S.minimum(x, y), S.abs(x) ** y, S.add_n(x, y, x)]
    yield Case("elementwise", pairs, "data=n,w other=n,w")
    spread = [
        getattr(S, f"broadcast_{op}")(x, y) for op in ["add", "sub", "mul", "div", "maximum", "minimum"]
    ]
    yield Case("broadcast", [*spread, S.broadcast_power(S.abs(x), y)], "data=n,1,w other=3,1")
    scalars = [x + 3, x - 3, 3 - x, x * 3, x / 3, 30 / x, S.maximum(x, 1), S.minimum(x, 1), x * 0.5]
    yield Case("scalar", [*scalars, x**3, S._internal._rpower_scalar(x, scalar=1.5)], "data=n,w")
    yield Case(
        "scalar-int32", [*scalars, S._internal._mul_scalar(x, scalar=2.5, is_int=False)], "data=n,w", "int32"
    )


def convolutions() -> Iterator[Case]:
    variants: list[dict[str, Any]] = [
        {},
        {"stride": (2, 3), "pad": (1, 2), "no_bias": False},
        {"dilate": (2, 1), "no_bias": True, "workspace": 64, "cudnn_tune": "off", "cudnn_off": True},
        {"num_group": 2, "layout": "NCHW"},
    ]
    for op in [S.Convolution, S.Deconvolution]:
        name = op.__name__.lower()
        yield Case(name, [op(x, kernel=(3, 2), num_filter=2, **each) for each in variants])
        yield Case(f"{name}-1d", [op(x, kernel=3, stride=2, pad=1, num_filter=3)], "data=n,2,w")
    yield Case("convolution-3d", [S.Convolution(x, kernel=(2, 3, 1), num_filter=2)], "data=n,2,3,h,2")
    enlarge = {"kernel": (3, 3), "stride": (2, 2), "num_filter": 1}
    yield Case("deconvolution-adj", [S.Deconvolution(x, adj=(1, 0), **enlarge)])
    yield Case("deconvolution-target", [S.Deconvolution(x, target_shape=(6, 7), **enlarge)], "data=n,2,3,4")


def normalizations() -> Iterator[Case]:
    variants: list[dict[str, Any]] = [{}, {"fix_gamma": False, "eps": 0.3, "momentum": 0.5}]
    variants += [{"fix_gamma": False, "axis": axis, "use_global_stats": True} for axis in [2, -1]]
    yield Case("batch-norm", [S.BatchNorm(x, **each) for each in variants], "data=n,2,3,4")
    yield Case("batch-norm-2d", [S.BatchNorm(x, fix_gamma=False)], "data=n,5")
    yield Case("float64", [S.FullyConnected(S.BatchNorm(x), num_hidden=3)], "data=n,4", "float64")


def poolings() -> Iterator[Case]:
    kinds: dict[str, dict[str, Any]] = {
        "max": {},
        "avg": {"pool_type": "avg"},
        "avg-inside": {"pool_type": "avg", "count_include_pad": False},
        "sum": {"pool_type": "sum"},
        **{f"l{p}": {"pool_type": "lp", "p_value": p} for p in [1, 2, 3]},
    }
    for (name, kind), convention in product(kinds.items(), ["valid", "full"]):
        windows = [(2, 2, 0), (3, 2, 0), (3, 2, 1), (3, 1, 1)]
        # With these a last window can start in the padding, or beyond it.
        windows += [] if name == "avg-inside" else [(2, 2, 1), (3, 3, 2)]
        windows += [] if name.startswith("avg") else [(1, 3, 0)]
        options = {"pooling_convention": convention, **kind}
        heads = [S.Pooling(x, kernel=(k, k), stride=(s, s), pad=(p, p), **options) for k, s, p in windows]
        yield Case(f"pooling-{name}-{convention}", heads, "data=n,1,h,w")
    overall = [S.Pooling(x, global_pool=True, kernel=(2, 2), pad=(1, 1), **kind) for kind in kinds.values()]
    yield Case("pooling-global", [*overall, S.Pooling(x, global_pool=True)])
    rows = [
        S.Pooling(x, kernel=k, stride=s, pad=pad, pooling_convention=convention)
        for convention, pad in [("valid", ()), ("full", ()), ("same", (0, 0, 0))]
        for k, s in [(3, 2), (2, 3), (4, 1)]
    ]
    yield Case("pooling-1d", rows, "data=n,2,w")
    cube = S.Pooling(x, kernel=(2, 3, 2), stride=(1, 2, 2), pooling_convention="full", pool_type="avg")
    yield Case("pooling-3d", [cube], "data=n,1,3,h,w")
    last = [S.Pooling(x, kernel=(3, 2), layout="NHWC"), S.Pooling(x, global_pool=True, layout="NHWC")]
    yield Case("pooling-channels-last", last, "data=n,h,w,2")
    yield Case("pooling-rounded-up", [S.Pooling(x, kernel=(3, 2), stride=(2, 2), pooling_convention="full")])


def products() -> Iterator[Case]:
    for shape in ["n,4", "n,3,4"]:
        choices = product([False, True], repeat=2)
        dense = [S.FullyConnected(x, num_hidden=3, flatten=flat, no_bias=bare) for flat, bare in choices]
        yield Case(f"fully-connected-{shape}", dense, f"data={shape}")
    for batch, flip_a, flip_b in product(["n", "n,2"], [False, True], [False, True]):
        shapes = f"data={batch},{'h,2' if flip_a else '2,h'} other={batch},{'3,h' if flip_b else 'h,3'}"
        head = S.batch_dot(x, y, transpose_a=flip_a, transpose_b=flip_b)
        yield Case(f"batch-dot-{batch}-{flip_a}-{flip_b}", [head], shapes)
    spellings = ["True", "true", "TRUE", "1", "False", "false", "0"]
    squares = [S.batch_dot(x, y, transpose_a=word) for word in spellings]
    squares += [S.batch_dot(x, y, transpose_b=word) for word in spellings]
    yield Case("batch-dot-spellings", squares, "data=n,2,2 other=n,2,2")


def reductions() -> Iterator[Case]:
    for op in [S.sum, S.mean, S.max, S.min, S.prod]:
        choices = product([None, (), 1, -1, (2, 0), (0, 1, 2)], [False, True], [False, True])
        heads = [op(x, axis=axis, keepdims=keep, exclude=exclude) for axis, keep, exclude in choices]
        yield Case(op.__name__, heads, "data=n,3,2")
    yield Case("sum-of-vector", [S.sum(x), S.sum(x, axis=0, keepdims=True)], "data=w")


def rearrangements() -> Iterator[Case]:
    codes = [
        (0, -1),
        (-1, 0),
        (-2,),
        (0, -3, 0),
        (-3, -3),
        (-3, -2),
        (0, -4, -1, 2, -2),
        (0, 0, -4, 1, -1, 0),
    ]
    yield Case("reshape", [S.Reshape(x, shape=shape) for shape in [*codes, (0, 0, -3, 1), (-3, 0, -1)]])
    backwards = [S.Reshape(x, shape=shape, reverse=True) for shape in [(-1, 0), (-1, 0, 0), (-2, -3)]]
    yield Case("reshape-reverse", backwards)
    old = [S.Reshape(x, target_shape=(0, 2)), S.Reshape(x, target_shape=(9, 0, 2), keep_highest=True)]
    yield Case("reshape-target", [*old, S.Flatten(x)])
    turned = [S.transpose(x), S.transpose(x, axes=(1, 2, 0)), S.SwapAxis(x, dim1=0, dim2=-1), S.SwapAxis(x)]
    yield Case("transpose", turned, "data=n,3,w")
    joins = [S.Concat(x, y), S.Concat(x, y, x, dim=0), S.Concat(x, y, dim=-1), S.Concat(x)]
    yield Case("concat", joins, "data=n,2,w other=n,2,w")
    parts = [S.split(x, num_outputs=2), S.split(x, num_outputs=3, axis=-1, squeeze_axis=True)]
    yield Case("slice-channel", [*parts, S.split(x, num_outputs=1, axis=0)], "data=n,4,3")


def resizes() -> Iterator[Case]:
    places: list[dict[str, Any]] = [{}, {"offset": (1, 2)}, {"center_crop": True}]
    yield Case("crop", [S.Crop(x, h_w=(3, 4), **place) for place in places])
    smaller = S.Pooling(x, kernel=(4, 3))
    yield Case(
        "crop-like", [S.Crop(x, smaller, **place) for place in places] + [S.Crop(x, x)], "data=n,1,h,w"
    )
    nearest = [S.UpSampling(x, scale=scale, sample_type="nearest") for scale in [1, 2, 3]]
    yield Case("upsampling", nearest, "data=n,1,h,2")
    double = S.UpSampling(y, scale=2, sample_type="nearest")
    merged = [
        S.UpSampling(x, y, double, scale=2, sample_type="nearest", multi_input_mode=mode)
        for mode in ["concat", "sum"]
    ]
    yield Case("upsampling-several", merged, "data=n,1,h,2 other=n,1,h,2")
    bilinear = [
        S.UpSampling(x, S.var(f"up{scale}_weight"), scale=scale, sample_type="bilinear", num_filter=2)
        for scale in [2, 3]
    ]
    yield Case("upsampling-bilinear", bilinear, "data=n,2,h,2")


def loss_heads() -> Iterator[Case]:
    softmaxes = [S.SoftmaxOutput(x, grad_scale=2, use_ignore=True, ignore_label=0, normalization="valid")]
    softmaxes += [S.SoftmaxOutput(x, multi_output=True), S.SoftmaxOutput(x, preserve_shape=True)]
    yield Case("softmax-output", softmaxes, "data=n,3,w")
    losses = [S.LinearRegressionOutput, S.LogisticRegressionOutput, S.MAERegressionOutput, S.SVMOutput]
    losses += [S.MakeLoss, S.make_loss, S.BlockGrad, S.identity, S.Dropout]
    yield Case("losses", [loss(x) for loss in losses], "data=n,w")


def saved_graphs() -> Iterator[Case]:
    for name, shapes, labels in [
        ("batchnorm-default-fix-gamma", "data=n,3,5,5", ""),
        ("duplicate-node-names", "left=n,3 right=n,3", ""),
        ("loss-heads-with-odd-label-names", "data=n,5", "target=n,2 truth=n,1"),
        ("pooling-full-edge-windows", "data=1,2,h,8", ""),
        ("prelu-channels-equal-width", "data=n,3,6,6", ""),
        ("pyramid-crop-channel-softmax", "data=1,3,h,w", ""),
        ("reshape-special-codes", "data=n,6,4,5", ""),
    ]:
        yield Case(name, [S.load(str(DATA / f"{name}-symbol.json"))], shapes, labels=labels)


FAMILIES = [activations, arithmetic, convolutions, normalizations, poolings, products, reductions]
FAMILIES += [rearrangements, resizes, loss_heads, saved_graphs]
