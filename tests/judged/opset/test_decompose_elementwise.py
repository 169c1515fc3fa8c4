"""Decompositions of element-wise operators at awkward values, run by ONNX Runtime and held to NumPy."""

import math
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
from onnx import helper

from judges.paths import PROGRAM

NEWEST = onnx.defs.onnx_opset_version()
MAGNITUDES = np.concatenate([np.geomspace(1e-12, 1e30, 400), np.linspace(0, 5, 201), [89.2, np.inf, np.nan]])
REALS = np.concatenate([MAGNITUDES, -MAGNITUDES, [0.49999997, -0.50000006, 8388609]]).astype(np.float32)


@pytest.fixture
def run_at(tmp_path):
    def run(target, op_type, inputs, expected, free=False, **attributes):
        def declared(name, array):
            shape = [None] * array.ndim if free else array.shape
            return helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(array.dtype), shape)

        feeds = {f"x{i}": array for i, array in enumerate(inputs)}
        node = helper.make_node(op_type, list(feeds), ["y"], **attributes)
        graph = helper.make_graph(
            [node], "g", [declared(*feed) for feed in feeds.items()], [declared("y", expected)]
        )
        path = tmp_path / "model.onnx"
        onnx.save(helper.make_model(graph, opset_imports=[helper.make_opsetid("", NEWEST)]), path)
        subprocess.run([PROGRAM, "convert", path, "-o", path, f"--opset={target}", "--no-verify"], check=True)
        onnx.checker.check_model(path, full_check=True)
        return onnxruntime.InferenceSession(path).run(None, feeds)[0]

    return run


def all_pairs(values):
    return [values[:, None], values]


def edge_integers(dtype):
    limits = np.iinfo(dtype)
    values = [
        limits.min,
        limits.min + 1,
        -7,
        -2,
        0,
        1,
        3,
        8,
        63,
        64,
        limits.max // 3,
        limits.max - 1,
        limits.max,
    ]
    return np.array([value for value in values if value >= limits.min], dtype)


REAL_FUNCTIONS = {
    "Acosh": np.arccosh,
    "Asinh": np.arcsinh,
    "Atanh": np.arctanh,
    "Cosh": np.cosh,
    "Erf": np.vectorize(math.erf),
    "Expm1": np.expm1,
    "Log1p": np.log1p,
    "Round": np.rint,
    "Sign": np.sign,
    "Sinh": np.sinh,
}


@pytest.mark.parametrize("op_type", REAL_FUNCTIONS)
def test_real_functions_keep_their_precision(run_at, op_type):
    with np.errstate(all="ignore"):
        expected = REAL_FUNCTIONS[op_type](REALS.astype(np.float64)).astype(np.float32)
    tolerance = 0 if op_type in ("Round", "Sign") else 5e-7
    np.testing.assert_allclose(run_at(7, op_type, [REALS], expected, free=True), expected, rtol=tolerance)


@pytest.mark.parametrize("dtype", [np.int8, np.uint16, np.int32, np.int64, np.uint64])
@pytest.mark.parametrize(
    ("op_type", "attributes", "formula"),
    [
        ("BitShift", {"direction": "LEFT"}, np.left_shift),
        ("BitShift", {"direction": "RIGHT"}, np.right_shift),
        ("BitwiseAnd", {}, np.bitwise_and),
        ("BitwiseXor", {}, np.bitwise_xor),
        ("LessOrEqual", {}, np.less_equal),
        ("Max", {}, np.maximum),
    ],
)
def test_integers_stay_exact(run_at, dtype, op_type, attributes, formula):
    inputs = all_pairs(edge_integers(dtype))
    expected = formula(*inputs)
    np.testing.assert_array_equal(run_at(7, op_type, inputs, expected, **attributes), expected)


@pytest.mark.parametrize("dtype", [np.int8, np.uint32, np.int64])
@pytest.mark.parametrize(("fmod", "formula"), [(0, np.mod), (1, np.fmod)])
def test_remainders_keep_their_sign(run_at, dtype, fmod, formula):
    values = edge_integers(dtype)
    inputs = [values[:, None], values[values != 0]]
    expected = formula(*inputs)
    np.testing.assert_array_equal(run_at(7, "Mod", inputs, expected, fmod=fmod), expected)


SPECIAL = np.array([-np.inf, -2, 0, 3, np.inf, np.nan], np.float32)


@pytest.mark.parametrize(
    ("op_type", "formula", "inputs"),
    [
        ("Equal", np.equal, all_pairs(SPECIAL)),
        ("GreaterOrEqual", np.greater_equal, all_pairs(SPECIAL)),
        ("IsInf", np.isinf, [SPECIAL]),
        ("IsNaN", np.isnan, [SPECIAL]),
        ("Min", np.minimum, all_pairs(SPECIAL)),
        ("Where", np.where, [np.array([[[True]], [[False]]]), *all_pairs(SPECIAL)]),
    ],
)
def test_nan_and_infinities_stay_in_their_places(run_at, op_type, formula, inputs):
    expected = formula(*inputs)
    np.testing.assert_array_equal(run_at(7, op_type, inputs, expected, free=True), expected)


@pytest.mark.parametrize("free", [False, True])
@pytest.mark.parametrize(
    "equation",
    [
        "bqhd,bkhd->bhqk",
        "bsd,dhk->bshk",
        "bqhd,hdk->kbq",
        "b,d->db",
        "d,d",
        "bd,d->b",
        "d,hdk",
        "bq,qk,kd->d",
    ],
)
def test_einsum_becomes_products(run_at, equation, free):
    sizes = {"b": 2, "q": 3, "h": 4, "d": 5, "k": 6, "s": 7}
    random = np.random.default_rng(0)
    terms = equation.split("->")[0].split(",")
    inputs = [random.integers(-4, 5, [sizes[label] for label in term]).astype(np.float32) for term in terms]
    expected = np.asarray(np.einsum(equation, *inputs))
    np.testing.assert_array_equal(run_at(7, "Einsum", inputs, expected, free, equation=equation), expected)
