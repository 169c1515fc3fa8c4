"""`--dequantize` on what ONNX Runtime's quantizers write, judged by ONNX Runtime and NumPy."""

import json

import numpy as np
import onnx
import pytest

from judges.edited import edit, parse, refusal
from judges.runtime import run_onnxruntime

from onnxruntime import quantization  # isort: skip  (after its usage reports are switched off)

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(4, 3, 6, 6)).astype(np.float32)
WEIGHTS = {"w": (4, 3, 3, 3), "b": (4,), "m": (32, 8), "g": (5, 8), "c": (5,)}
QUANTIZED = ("Quantize", "Dequantize", "QLinear", "Integer", "QGemm")


class Calibration(quantization.CalibrationDataReader):
    def __init__(self):
        self.samples = iter([{"x": X}])

    def get_next(self):
        return next(self.samples, None)


def network():
    model = parse("""(float[N,3,6,6] x) => (float[N,5] y) <int64[2] flat = {-1, 32}> {
        conv = Conv(x, w, b) r = Relu(conv) p = MaxPool<kernel_shape=[2,2], strides=[2,2]>(r)
        s = Sigmoid(p) a = Add(p, s) j = Concat<axis=1>(a, p) f = Reshape(j, flat)
        h = MatMul(f, m) y = Gemm<transB=1>(h, g, c) }""")
    random = np.random.default_rng(1)
    for name, shape in WEIGHTS.items():
        weight = random.normal(scale=0.3, size=shape).astype(np.float32)
        model.graph.initializer.append(onnx.numpy_helper.from_array(weight, name))
    return model


def quantized(folder, form, **options):
    source, path = folder / "float.onnx", folder / "quantized.onnx"
    onnx.save(network(), source)
    if form == "dynamic":
        quantization.quantize_dynamic(source, path, weight_type=quantization.QuantType.QUInt8, **options)
    else:
        options = {"activation_type": quantization.QuantType.QUInt8} | options
        quantization.quantize_static(source, path, Calibration(), quantization.QuantFormat[form], **options)
    np.savez(folder / "x.npz", x=X)
    return path


def error_of(actual, expected):
    return np.abs(actual - expected).max() / np.abs(expected).max()


@pytest.mark.parametrize("per_channel", [False, True])
@pytest.mark.parametrize("form", ["QDQ", "QOperator", "dynamic"])
def test_back_to_float(form, per_channel, tmp_path):
    path = quantized(tmp_path, form, per_channel=per_channel)
    result = edit(path, tmp_path, "--dequantize", "--inputs", tmp_path / "x.npz")
    assert not [name for name in result.operators() if any(word in name for word in QUANTIZED)]
    assert "Cast" not in result.operators()
    assert {weight.data_type for weight in result.model.graph.initializer} <= {1, 7}

    found, before = result.run({"x": X})["y"], run_onnxruntime(path, {"x": X})["y"]
    assert error_of(found, run_onnxruntime(network(), {"x": X})["y"]) < 0.03
    assert result.report["errors"][0]["largest_error"] == pytest.approx(
        np.abs(found - before).max(), rel=0.01
    )


def test_the_error_must_be_within_the_tolerance(tmp_path):
    options = ("--dequantize", "--inputs", tmp_path / "x.npz", "--tolerance", "1e-5")
    assert "accept that with --tolerance" in refusal(quantized(tmp_path, "QDQ"), tmp_path, *options, status=1)


def test_is_not_verified_without_real_inputs(tmp_path):
    options = ("--dequantize", "--simplify", "--opset", "9", "--layout", "x=nhwc", "--int32")
    result = edit(quantized(tmp_path, "QOperator"), tmp_path, *options, verdict="not verified")
    assert result.findings("no-real-inputs")
    found = result.run({"x": X.transpose(0, 2, 3, 1)})["y"]
    assert error_of(found, run_onnxruntime(network(), {"x": X})["y"]) < 0.03


def test_a_recording_of_the_quantized_model(tmp_path):
    path = quantized(tmp_path, "dynamic")
    np.savez(tmp_path / "y.npz", **run_onnxruntime(path, {"x": X}))
    options = ("--inputs", tmp_path / "x.npz", "--expect", tmp_path / "y.npz", "--rename", "y=z")
    assert any(
        "recorded" in line
        for line in edit(path, tmp_path, "--dequantize", *options).findings("outputs-agree")
    )


@pytest.mark.parametrize("opset", [10, 13])
def test_the_range_still_clips(opset, tmp_path):
    graph = """(float[4,3,6,6] x) => (float[4,3,6,6] y) <float s = {0.0078125}, uint8 z = {0}>
               { q = QuantizeLinear(x, s, z) y = DequantizeLinear(q, s, z) }"""
    result = edit(parse(graph, opset), tmp_path, "--dequantize", verdict="not verified")
    np.testing.assert_array_equal(result.run({"x": X})["y"], X.clip(0, 255 / 128))


def test_quantized_inputs_and_outputs_keep_their_types(tmp_path):
    model = parse("""(uint8[2,2] x) => (uint8[2,2] y)
        <float s = {0.1}, uint8 z = {100}, uint8[2,2] w = {110, 95, 100, 103}>
        { y = QLinearMatMul(x, s, z, w, s, z, s, z) }""")
    feeds = {"x": np.array([[0, 255], [120, 91]], np.uint8)}
    result = edit(model, tmp_path, "--dequantize", verdict="not verified")
    assert "MatMul" in result.operators()
    assert np.abs(result.run(feeds)["y"].astype(int) - run_onnxruntime(model, feeds)["y"]).max() <= 1
    assert any("1 quantized node left" in note for note in result.findings("note"))


ROUNDED = "q = QuantizeLinear(x, s, z) d = DequantizeLinear(q, s, z)"
SHAPE = "float[4,3,6,6]"


def test_an_error_that_is_only_rounding_is_reported_and_a_target_refuses_it(tmp_path):
    model = parse(f"({SHAPE} x) => ({SHAPE} y) <float s = {{2}}, int8 z = {{0}}> {{ {ROUNDED} y = Neg(d) }}")
    np.savez(tmp_path / "x.npz", x=X)
    samples = ("--inputs", tmp_path / "x.npz")
    result = edit(model, tmp_path, "--dequantize", *samples, verdict="not verified")
    assert "where the tolerance is 0.1" in result.findings("error-measured")[0]
    np.testing.assert_array_equal(result.run({"x": X})["y"], -X)
    edit(model, tmp_path, "--dequantize", *samples, "--tolerance", 2)

    operators = {"Clip": True, "Neg": True}
    profile = tmp_path / "floats.json"
    profile.write_text(json.dumps({"format": 1, "opsets": {"ai.onnx": 17}, "operators": operators}))
    assert "only in float" in refusal(model, tmp_path, "--target", profile, *samples, status=3)


def test_a_target_does_not_excuse_the_error_of_dynamic_quantization_by_an_outlier(tmp_path):
    weights = "<int8[2,2] w = {1, 0, 0, 1}>"
    nodes = "q, s, z = DynamicQuantizeLinear(x) p = MatMulInteger(q, w, z) f = Cast<to=1>(p) y = Mul(f, s)"
    model = parse(f"(float[500,2] x) => (float[500,2] y) {weights} {{ {nodes} }}")
    x = np.random.default_rng(0).normal(size=(500, 2)).astype(np.float32)
    x[0, 0] = 300
    assert np.abs(run_onnxruntime(model, {"x": x})["y"] - x).max() > 0.5
    np.savez(tmp_path / "x.npz", x=x)
    profile = tmp_path / "floats.json"
    profile.write_text(json.dumps({"format": 1, "opsets": {"ai.onnx": 17}, "operators": {"MatMul": True}}))
    options = ("--target", profile, "--inputs", tmp_path / "x.npz")
    assert "only in float" in refusal(model, tmp_path, *options, status=3)


def test_the_range_of_float8_clips_too(tmp_path):
    constants = "<float s = {0.001953125}, float8e4m3fn z = {0}>"
    model = parse(f"({SHAPE} x) => ({SHAPE} y) {constants} {{ {ROUNDED} y = Neg(d) }}", 21, 10)
    result = edit(model, tmp_path, "--dequantize", verdict="not verified")
    np.testing.assert_array_equal(result.run({"x": X})["y"], -X.clip(-448 / 512, 448 / 512))


def test_each_iteration_of_a_loop_is_compared(tmp_path):
    model = parse(f"""({SHAPE} a) => ({SHAPE} y) <float s = {{0.05}}, int8 z = {{3}}, int64 n = {{3}}> {{
        y = Loop(n, "", a) <body = b (int64 i, bool c, {SHAPE} x) => (bool o, {SHAPE} e) {{
            o = Identity(c) {ROUNDED} e = Sin(d) }}> }}""")
    result = edit(model, tmp_path, "--dequantize", verdict="not verified")
    assert "layer by layer" in result.findings("rounding")[0]
    np.testing.assert_allclose(result.run({"a": X})["y"], np.sin(np.sin(np.sin(X))), atol=1e-5)


def test_a_branch_that_no_sample_takes_is_not_verified(tmp_path):
    model = parse(f"""({SHAPE} x, bool c) => ({SHAPE} y) <float s = {{0.05}}, int8 z = {{3}}> {{
        y = If(c) <then_branch = t () => ({SHAPE} d) {{ {ROUNDED} }},
                   else_branch = e () => ({SHAPE} n) {{ n = Neg(x) }}> }}""")
    for taken, verdict in [(True, "passed"), (False, "not verified")]:
        np.savez(tmp_path / "x.npz", x=X, c=taken)
        edit(model, tmp_path, "--dequantize", "--inputs", tmp_path / "x.npz", verdict=verdict)


@pytest.mark.parametrize(
    "rest",
    [
        "b = Div(one, s) f = Floor(b) i = Cast<to=6>(f) a = Add(m, i) c = Cast<to=1>(a) y = Mul(c, s)",
        "c = Cast<to=1>(m) y = Add(c, s)",
    ],
    ids=["an integer bias", "the scale as data"],
)
def test_dynamic_quantization_stays_where_its_scale_matters(rest, tmp_path):
    model = parse(f"""({SHAPE} x) => (float[4,3,6,1] y) <float one = {{0.7}}, uint8[6,1] w = {{1,2,3,4,5,6}}>
        {{ q, s, z = DynamicQuantizeLinear(x) m = MatMulInteger(q, w, z) {rest} }}""")
    result = edit(model, tmp_path, "--dequantize", verdict="not verified")
    assert any("2 quantized nodes left" in note for note in result.findings("note"))
    assert error_of(result.run({"x": X})["y"], run_onnxruntime(model, {"x": X})["y"]) < 1e-5
