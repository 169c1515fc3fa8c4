"""Operators whose positions are only known at run time, at older opsets, held to ONNX Runtime."""

import numpy as np
import onnx
import pytest

from judges.program import nnferry
from judges.runtime import run_onnxruntime

RNG = np.random.default_rng(2)


@pytest.fixture
def check_at(tmp_path):
    def run(opset, graph, *samples):
        model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : 18]> g {graph}')
        onnx.save(model, tmp_path / "in.onnx")
        nnferry("convert", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", "--opset", opset)
        onnx.checker.check_model(tmp_path / "out.onnx", full_check=True)
        for feeds in samples:
            found = run_onnxruntime(tmp_path / "out.onnx", feeds)["y"]
            np.testing.assert_allclose(
                found, run_onnxruntime(model, feeds)["y"], rtol=1e-5, atol=1e-5, strict=True
            )

    return run


def floats(*shape):
    return RNG.normal(size=shape).astype(np.float32)


@pytest.mark.parametrize(
    ("reduction", "opset"), [("add", 15), ("add", 11), ("mul", 13), ("max", 17), ("min", 16)]
)
def test_scatter_of_any_number_of_elements(check_at, reduction, opset):
    graph = f"""(float[N,4] x, int64[E,4] i, float[E,4] u) => (float[N,4] y) {{
        y = ScatterElements<reduction="{reduction}">(x, i, u) }}"""
    samples = [
        {"x": floats(3, 4), "i": RNG.integers(-3, 2, (count, 4)), "u": floats(count, 4)}
        for count in [0, 1, 8, 37]
    ]
    check_at(opset, graph, *samples)


def test_scatter_of_slices_keeps_nan_in_its_row(check_at):
    graph = """(float[5,3] x, int64[9,1] i, float[9,3] u) => (float[5,3] y) {
        y = ScatterND<reduction="add">(x, i, u) }"""
    updates = floats(9, 3)
    updates[4, 1] = np.nan
    check_at(13, graph, {"x": floats(5, 3), "i": RNG.integers(0, 4, (9, 1)), "u": updates})


def test_col2im_of_any_size(check_at):
    graph = """(float[N,12,L] x, int64[2] s) => (float[N,2,H,W] y) <int64[2] b = {2,3}> {
        y = Col2Im<strides=[1,2], dilations=[2,3], pads=[1,0,2,3]>(x, s, b) }"""
    samples = [
        {"x": floats(2, 12, (height + 1) * ((width - 4) // 2 + 1)), "s": np.array([height, width])}
        for height, width in [(1, 4), (5, 9), (4, 12)]
    ]
    check_at(13, graph, *samples)
