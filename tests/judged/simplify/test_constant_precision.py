"""Merged constants must not lose an epsilon, overflow or vanish. ONNX Runtime runs the original."""

import numpy as np
import onnx
import pytest

from judges.marks import needs_shared
from judges.paths import SHARED
from judges.program import nnferry, run_nnferry
from judges.runtime import run_onnxruntime

CONSTANTS = """
    float one = {1}, float zero = {0}, float tiny = {1e-8}, float tenth = {0.1}, float three = {3},
    float huge = {1e30}, float small = {1e-30}, float far = {4000}, float sharp = {1000.1},
    float[2] ones = {1,1}, float[2] zeros = {0,0}, float[2] minus = {-1,-1}, float[2] uneven = {1e-8,5},
    float[2] extremes = {1e-30,1}, float[2] inverses = {1e-20,1}, float[2] thirds = {-3,-3},
    float[2] means = {1e6,1e6}, float[2] slight = {1e-4,1e-4}, float[2] narrow = {1e-8,1e-8},
    float[2] offsets = {4000,1}, float[2] returns = {-4000,4000},
    float[2,2] eye = {1,0,0,1}, float[2,2] faint = {1e-20,0,0,1e-20}, float[2,2] loud = {1e20,0,0,1e20},
    float[2,2,1] taps = {1,0,0,1}, int64[1] last = {2}
"""
NORMALIZE = "BatchNormalization<epsilon=0.0>"

# The nodes, and the number that fills x.
CASES = {
    "epsilon": ("a = Sub(x, one) y = Add(a, tiny)", 1),
    "epsilon in a divisor": ("a = Sub(x, one) b = Add(a, tiny) y = Div(a, b)", 1),
    "epsilon beside a larger term": ("a = Add(x, minus) y = Add(a, uneven)", 1),
    "epsilon after a bias": ("a = Gemm(x, eye, minus) y = Add(a, tiny)", 1),
    "epsilons after a bias": ("a = MatMul(x, eye) b = Add(a, minus) y = Add(b, uneven)", 1),
    "epsilon after a convolution": (
        "u = Unsqueeze(x, last) a = Conv(u, taps, minus) b = Add(a, tiny) y = Squeeze(b, last)",
        1,
    ),
    "epsilon after a normalization": (f"a = {NORMALIZE}(x, ones, zeros, ones, ones) y = Add(a, tiny)", 1),
    "terms that cancel in one channel": ("a = Add(x, offsets) y = Add(a, returns)", 1e-5),
    "factors that vanish in one channel": ("a = Mul(x, extremes) y = Mul(a, inverses)", 1e30),
    "weights that vanish": ("a = MatMul(x, faint) y = Mul(a, small)", 1e30),
    "weights that vanish, scale first": ("a = Mul(x, small) y = MatMul(a, faint)", 1e30),
    "weights that overflow": ("a = MatMul(x, loud) y = Mul(a, huge)", 1e-30),
    "a mean before a scale": ("a = MatMul(x, eye) b = Sub(a, far) y = Mul(b, sharp)", 4000.001),
    "a mean before a normalization": (
        f"a = Sub(x, far) y = {NORMALIZE}(a, ones, zeros, slight, narrow)",
        4000,
    ),
    "a root of zero": ("a = Gemm(x, eye, thirds) b = Mul(a, tenth) y = Sqrt(b)", 3),
    "a whole quotient": ("a = MatMul(x, eye) b = Div(a, sharp) y = Floor(b)", 1000.1),
    "the sign of zero": ("a = Add(x, zero) y = Div(one, a)", -0.0),
    "infinity times zero": ("a = Mul(x, three) y = Mul(a, zero)", np.inf),
}


def assert_same_digits(actual, expected):
    np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=0)


def save(nodes, folder):
    text = f"g (float[2,2] x) => (float[2,2] y) <{CONSTANTS}> {{ {nodes} }}"
    onnx.save(
        onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {text}'), folder / "original.onnx"
    )
    return folder / "original.onnx"


def prepare(case, folder):
    nodes, number = CASES[case]
    original, feeds = save(nodes, folder), {"x": np.full((2, 2), number, np.float32)}
    return original, feeds, run_onnxruntime(original, feeds)["y"]


@pytest.mark.parametrize("case", CASES)
def test_simplifying_keeps_the_digits(case, tmp_path):
    original, feeds, expected = prepare(case, tmp_path)
    nnferry("simplify", original, "-o", tmp_path / "simple.onnx", "--no-verify")
    assert_same_digits(run_onnxruntime(tmp_path / "simple.onnx", feeds)["y"], expected)


@pytest.mark.parametrize("case", CASES)
def test_the_engine_keeps_the_digits(case, tmp_path):
    original, feeds, expected = prepare(case, tmp_path)
    assert_same_digits(run_nnferry(original, feeds, tmp_path)["y"], expected)


@needs_shared
def test_a_masked_variance_stays_finite(tmp_path):
    original = SHARED / "cases" / "verdicts" / "lost_epsilon_a.onnx"
    feeds = dict(np.load(original.with_suffix(".npz")))
    nnferry("simplify", original, "-o", tmp_path / "simple.onnx", "--no-verify")
    expected = run_onnxruntime(original, feeds)["y"]
    assert np.isfinite(expected).all()
    assert_same_digits(run_onnxruntime(tmp_path / "simple.onnx", feeds)["y"], expected)


def test_the_engine_subtracts_a_large_mean_first(tmp_path):
    nodes = f"a = MatMul(x, eye) y = {NORMALIZE}(a, thirds, zeros, means, slight)"
    x = np.full((2, 2), 1e6 + 0.0625, np.float32)
    assert_same_digits(run_nnferry(save(nodes, tmp_path), {"x": x}, tmp_path)["y"], np.full((2, 2), -18.75))
