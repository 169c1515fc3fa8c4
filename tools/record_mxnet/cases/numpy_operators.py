"""The operators of mx.np and mx.npx. numpy_on_mxnet2.py runs the same formulas on MXNet 2."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

from tools.record_mxnet.cases import Case, S, between, x, y

# Takes the modules np and npx, and the inputs `data` and `other`.
Formulas = Callable[[Any, Any, Any, Any], list[Any]]


def unary(np: Any, npx: Any, x: Any, y: Any) -> list[Any]:
    anywhere = "absolute negative reciprocal sign square arcsinh arctan cbrt ceil cos cosh degrees exp expm1"
    anywhere += " fix floor radians sin sinh tan tanh trunc copy"
    heads = [getattr(np, name)(x) for name in anywhere.split()] + [npx.relu(x), npx.sigmoid(x)]
    heads += [op(np.abs(x) + 1) for op in [np.arccosh, np.log, np.log10, np.log1p, np.log2, np.sqrt]]
    heads += [op(x / 2) for op in [np.arccos, np.arcsin, np.arctanh]]
    heads += [np.rint(x * 8), np.around(x * 8), np.around(x, 1), np.around(x * 30, -1), np.clip(x, -1, 0.5)]
    return heads


def special_values(np: Any, npx: Any, x: Any, y: Any) -> list[Any]:
    wild = np.log(npx.relu(x + 1) - npx.relu(x - 1) * 100) / np.ceil(x)
    heads = [op(wild) for op in [np.isnan, np.isinf, np.isposinf, np.isneginf, np.isfinite, np.logical_not]]
    heads += [np.nan_to_num(wild, nan=1, posinf=2, neginf=3), np.nan_to_num(wild) > 1e38]
    return heads


def arithmetic(np: Any, npx: Any, x: Any, y: Any) -> list[Any]:
    heads = []
    for op in [np.add, np.subtract, np.multiply, np.true_divide, np.mod, np.maximum]:
        heads += [op(x, y), op(x, 3), op(3, x), op(x, 1.5)]
    for op in [np.equal, np.not_equal, np.less, np.less_equal, np.greater, np.greater_equal]:
        heads += [op(x, y), op(x, 3), op(x, 0.5625)]
    heads += [np.where(x > 0, x, y), np.where(x > 0, x, 2), np.where(x > 0, 2, y), np.where(x > 0, 1, 2)]
    return heads


def real_arithmetic(np: Any, npx: Any, x: Any, y: Any) -> list[Any]:
    heads = [np.abs(x) ** y, x**2, 2**x, np.hypot(x, y)]
    for op in [np.copysign, np.arctan2]:
        heads += [op(x, y), op(x, -2.0), op(-2.0, x), op(np.floor(x), np.floor(y))]
    return heads


def promotion(np: Any, npx: Any, x: Any, y: Any) -> list[Any]:
    a, b = x > 0, y > 0
    heads = [x * b, a + b, a * b, a + 1, a * 0.5, x.astype("float16") + y, x.astype("float64") * y]
    heads += [x.astype("int32") - y, x.astype("int64") / y, np.invert(a)]
    whole = [(each * 16).astype("int32") for each in [x, y]]
    heads += [op(*whole) for op in [np.bitwise_and, np.bitwise_or, np.bitwise_xor]]
    return heads


def reductions(np: Any, npx: Any, x: Any, y: Any) -> list[Any]:
    options: list[dict[str, Any]] = [{}, {"axis": -1}, {"axis": (0, 2), "keepdims": True}]
    heads = [
        op(x, **each) for op in [np.sum, np.prod, np.max, np.min, np.mean, np.var, np.std] for each in options
    ]
    heads += [op(x > 1.5, **each) for op in [np.any, np.sum] for each in options]
    heads += [np.all(x > -1.5, **each) for each in options]
    heads += [np.sum(x, axis=()), np.sum(x, dtype="float64"), np.sum(x * 3, axis=1, dtype="int32")]
    heads += [np.mean(x.astype("int32"), axis=1), np.var(x, axis=(0, 2), ddof=1), np.sum(x) * x]
    heads += [op(x, axis) for op in [np.argmax, np.argmin] for axis in [None, -1]]
    heads += [np.linalg.norm(x), np.linalg.norm(x, axis=(1, 2))]
    heads += [np.linalg.norm(x, order, axis=1, keepdims=True) for order in [None, 1, 2, 3]]
    heads += [np.cumsum(x), np.cumsum(x, axis=1, dtype="float64"), np.diff(x), np.diff(x, 2, axis=2)]
    return heads


def products(np: Any, npx: Any, x: Any, y: Any) -> list[Any]:
    vector, matrix = np.sum(y, axis=(0, 2)), np.sum(y, axis=0)
    heads = [np.dot(x, each) for each in [y, matrix, vector, np.sum(y)]] + [np.dot(vector, vector)]
    heads += [np.matmul(x, each) for each in [y, matrix, vector]] + [np.matmul(vector, y)]
    heads += [np.tensordot(x, y, ((0, 2), (0, 1))), np.tensordot(x, y, (2, 1)), np.tensordot(x, matrix, 1)]
    heads += [np.tensordot(vector, matrix, 0), np.tensordot(x, x, 3)]
    heads += [np.einsum("bij, bjk -> bki", x, y), np.einsum("...j,j", x, vector)]
    return heads


def layout(np: Any, npx: Any, x: Any, y: Any) -> list[Any]:
    heads = [np.reshape(x, (-1, 2)), np.reshape(np.sum(x, keepdims=True), ())]
    codes = [(-2, -3, -1), (-5, -4), (-2, -2, -6, 2, -1, -2), (-1, -3, -4), (-6, 1, -1, -3, 4, -2)]
    heads += [npx.reshape(x, each) for each in codes] + [npx.reshape(x, (-1, -5), reverse=True)]
    heads += [
        np.transpose(x),
        np.transpose(x, (0, 3, 1, 2)),
        np.moveaxis(x, (0, -1), (2, 0)),
        np.squeeze(x, 1),
    ]
    heads += [np.flip(x), np.flip(x, (0, 3)), np.roll(x, 3), np.roll(x, (1, -9), (2, 3))]
    heads += [np.rot90(x, turns, (2, 3)) for turns in [1, 2, -1]]
    heads += [np.broadcast_to(x, (2, -2, 2, -2, -2)), *np.split(x, 2, axis=2), *np.dsplit(x, [1, 3])]
    heads += [np.pad(x, ((0, 0), (0, 0), (1, 2), (2, 0)), mode) for mode in ["constant", "edge", "reflect"]]
    return heads


def joining(np: Any, npx: Any, x: Any, y: Any) -> list[Any]:
    heads = [np.concatenate([x, -x], axis) for axis in [0, -1]] + [np.stack([x, -x], -1)]
    # MXNet 1.9 infers a wrong shape for the direct input of an operator that flattens.
    heads += [np.concatenate([x * np.ones(()), y * np.ones(())], None)]
    heads += [op(each) for op in [np.atleast_1d, np.atleast_2d, np.atleast_3d] for each in [np.sum(y), y, x]]
    heads += [*np.hsplit(x, [2]), *np.hsplit(y, [1]), x[1], x[:, 1:-1], x[0, ::-2]]
    return heads


def creation(np: Any, npx: Any, x: Any, y: Any) -> list[Any]:
    heads = [np.zeros(()), np.ones((2, 1), "int32"), np.full((2,), 3.0), np.arange(1, 4, 0.5), np.arange(3)]
    heads += [np.eye(2, 3, 1), np.identity(2), np.zeros_like(x), np.full_like(x, 2, "int64")]
    heads += [np.diag(x, 1), np.diag(y, -1), np.diagflat(y, 2), np.diagonal(x, -1), np.trace(x)]
    return [*heads, np.tril(x), np.tril(x, -2), np.tril(y, 1)]


def indexing(np: Any, npx: Any, x: Any, y: Any) -> list[Any]:
    heads = [
        np.take(x, y, axis=1, mode="wrap"),
        np.take(x, y, mode="clip"),
        npx.pick(x, y),
        npx.one_hot(y, 3),
    ]
    return heads


FORMULAS: list[tuple[Case, Formulas]] = [
    (Case("unary", [], "data=n,w"), unary),
    (Case("special-values", [], "data=n,w"), special_values),
    (Case("arithmetic", [], "data=n,w other=w"), arithmetic),
    (Case("integer-arithmetic", [], "data=n,w other=w", "int32"), arithmetic),
    (Case("real-arithmetic", [], "data=n,w other=w"), real_arithmetic),
    (Case("promotion", [], "data=n,w other=w"), promotion),
    (Case("reductions", [], "data=n,2,w"), reductions),
    (Case("products", [], "data=n,2,w other=n,w,3"), products),
    (Case("layout", [], "data=n,1,4,w"), layout),
    (Case("joining", [], "data=n,w other=w"), joining),
    (Case("creation", [], "data=h,w other=n"), creation),
    (Case("indexing", [], "data=n,w other=n", values={"other": between(-9, 9, "int64")}), indexing),
]


def rows_and_columns(np: Any, npx: Any, x: Any, y: Any) -> list[Any]:
    """MXNet 2 cannot put these into a graph."""
    return [np.vstack([x, -x]), np.vstack([y, -y]), np.column_stack([x, -x])]


def symbolic() -> Iterator[Case]:
    for case, formulas in [*FORMULAS, (Case("stacks", [], "data=n,w other=w"), rows_and_columns)]:
        heads = [head.as_nd_ndarray() for head in formulas(S.np, S.npx, x.as_np_ndarray(), y.as_np_ndarray())]
        yield replace(case, name=f"np-{case.name}", heads=heads, numpy_shapes=True)


FAMILIES = [symbolic]
