"""The example models, as the onnx package reads them."""

import numpy as np
import onnx

from judges.compare import assert_close
from judges.paths import ROOT
from judges.runtime import run_onnxruntime

DIGITS = ROOT / "examples" / "digits"
SYMBOL = DIGITS / "digits-symbol.json"
PARAMS = DIGITS / "digits-0020.params"


def example(name):
    return onnx.parser.parse_model((ROOT / "examples" / "models" / f"{name}.onnxtxt").read_text())


def parsed(graph, opset=17):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : {opset}, "own" : 1]> {graph}')


def misleading_model():
    """With inputs on which the passes "sizes" and "reshapes" change its result.

    Inference assumes that two sizes of a Reshape are not both 0. Here they are, so one copies the 4.
    """
    text = """g (float[A,B,4] x) => (int64[1] y) <int64[1] one = {1}> {
      dead = Neg(x)  target = Shape(x)  flat = Flatten<axis = 2>(x)
      r = Reshape(flat, target)  s = Shape(r)  rows = Gather(s, one)  y = Neg(rows) }"""
    return parsed(text), {"x": np.ones((0, 0, 4), np.float32)}


def sample(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def op_types(proto):
    return [node.op_type for node in proto.graph.node]


def assert_same_results(result, original, feeds):
    onnx.checker.check_model(result, full_check=True)
    actual, expected = run_onnxruntime(result, feeds), run_onnxruntime(original, feeds)
    assert list(actual) == list(expected)
    for name in expected:
        assert_close(actual[name], expected[name], name)


def assert_computes_digits(model):
    """A path or a ModelProto, against what MXNet recorded."""
    (actual,) = run_onnxruntime(model, dict(np.load(DIGITS / "inputs.npz"))).values()
    (expected,) = np.load(DIGITS / "mxnet-outputs.npz").values()
    assert_close(actual, expected)
