"""`--float16`, judged by onnx.checker and ONNX Runtime."""

import json

import numpy as np
import onnx
import onnxruntime
import pytest

from judges.marks import needs_shared
from judges.models.corpus import corpus_models
from judges.paths import SHARED
from judges.program import nnferry
from judges.runtime import run_onnxruntime

HALF = onnx.TensorProto.FLOAT16
X = np.random.default_rng(0).normal(size=(2, 4)).astype(np.float32)
W = "float[4,4] w = {0.1,0.2,0.3,0.4,-0.5,0.6,0.7,0.8,0.9,-0.1,0.2,0.3,0.4,0.5,-0.6,0.7}"


def model_of(body, constants="", opset=17, inputs="", output="float[2,4] y", functions=""):
    return onnx.parser.parse_model(f"""
        <ir_version: 8, opset_import: ["": {opset}, "local": 1]>
        g (float[2,4] x {inputs}) => ({output}) <{W} {constants}> {{ {body} }} {functions}""")


def to_float16(model, feeds, folder, *options, command="convert", error=0.01, given=True):
    """The result and the report, once the judges have accepted the result."""
    source = folder / "in.onnx"
    onnx.save(model, source)
    if given:
        np.savez(folder / "x.npz", **feeds)
        options += ("--inputs", folder / "x.npz")
    printed = nnferry(command, source, "-o", folder / "out.onnx", "--float16", "--json", *options).stdout
    result = onnx.load(folder / "out.onnx")
    onnx.checker.check_model(result, full_check=True)
    onnxruntime.InferenceSession(folder / "out.onnx")  # with its optimizer too
    expected, actual = run_onnxruntime(model, feeds), run_onnxruntime(result, feeds)
    assert list(actual) == list(expected)
    for name, wanted in expected.items():
        assert actual[name].dtype == wanted.dtype
        np.testing.assert_allclose(actual[name], wanted, rtol=0, atol=error * np.abs(wanted).max(initial=0))
    return result, json.loads(printed)


def float16_operators(model):
    """Those of the main graph that give float16, but for Casts."""
    graph = onnx.shape_inference.infer_shapes(model).graph
    halves = {info.name for info in graph.value_info if info.type.tensor_type.elem_type == HALF}
    return [node.op_type for node in graph.node if node.output[0] in halves and node.op_type != "Cast"]


@pytest.mark.parametrize("command", ["convert", "simplify"])
def test_casts_only_at_the_ends_and_reports_the_error(command, tmp_path):
    model = model_of("a = MatMul(x, w) b = Relu(a) y = MatMul(b, w)")
    result, report = to_float16(model, {"x": X}, tmp_path, command=command)
    assert [node.op_type for node in result.graph.node] == ["Cast", "MatMul", "Relu", "MatMul", "Cast"]
    assert [weight.data_type for weight in result.graph.initializer] == [HALF]
    assert not {"a", "b"} & {name for node in result.graph.node for name in node.output}

    x, w = X.astype(np.float16), onnx.numpy_helper.to_array(model.graph.initializer[0]).astype(np.float16)
    error = np.abs(np.maximum(x @ w, 0) @ w - run_onnxruntime(model, {"x": X})["y"]).max()
    assert report["verdict"] == "passed"
    assert report["errors"][0]["largest_error"] == pytest.approx(error, rel=0.01)


KEPT = {
    "constants that would overflow": (
        "a = MatMul(x, w) m = Less(x, low) b = Where(m, lowest, a) c = Add(b, a) y = Softmax(c)",
        ", float low = {-1000}, float lowest = {-3.4028234e38}",
        ["MatMul"],
    ),
    "constants that would vanish": (
        "a = MatMul(x, w) r = Relu(a) b = Add(r, tiny) y = Log(b)",
        ", float tiny = {1e-12}",
        ["MatMul", "Relu"],
    ),
    "values near the limit": (
        "a = MatMul(x, w) b = Mul(a, k) c = Mul(b, k) d = Div(c, k) y = MatMul(d, w)",
        ", float k = {300}",
        ["MatMul", "Mul", "MatMul"],
    ),
    "sums of squares": (
        "a = MatMul(x, w) s = Mul(a, a) m = ReduceMean<axes=[1]>(s) r = Sqrt(m) n = Div(a, r)"
        " y = MatMul(n, w)",
        "",
        ["MatMul", "MatMul"],
    ),
    "sizes, indices": (
        "a = MatMul(x, w) s = Shape(a) f = Cast<to=1>(s) g = Mul(f, k) h = Div(g, k) i = Cast<to=7>(h)"
        " y = Reshape(a, i)",
        ", float k = {1025.3}",
        ["MatMul", "Reshape"],
    ),
    "quantization": (
        "q = QuantizeLinear(x, k) d = DequantizeLinear(q, k) a = Relu(d) y = MatMul(a, w)",
        ", float k = {0.1}",
        ["MatMul"],
    ),
    "ONNX Runtime cannot load": (
        "a = MatMul(x, w) r = Reshape(a, s) t = Transpose<perm=[1,0,2]>(r) m = MatMul(t, w)"
        " y = Flatten<axis=2>(m)",
        ", int64[3] s = {1, 2, 4}",
        ["MatMul", "Reshape"],
    ),
    "no float16 kernel": (
        'a = MatMul(x, w) y = ScatterElements<reduction="add">(a, i, x)',
        ", int64[2,4] i = {0,0,0,0,1,0,1,0}",
        ["MatMul"],
    ),
}


@pytest.mark.parametrize("reason", KEPT)
def test_keeps_in_float32_and_says_why(reason, tmp_path):
    body, constants, halved = KEPT[reason]
    result, report = to_float16(model_of(body, constants), {"x": X}, tmp_path)
    assert float16_operators(result) == halved
    assert any(reason in note for note in report["notes"])


@pytest.mark.parametrize("opset", [10, 11, 19])
def test_scales_stay_float32_at_any_opset(opset, tmp_path):
    model = model_of("a = MatMul(x, w) y = Resize(a, s)", ", float[2] s = {1, 2}", 10, output="float[2,8] y")
    result, _ = to_float16(model, {"x": X}, tmp_path, "--opset", opset)
    assert "Resize" in float16_operators(result)


def test_constants_and_casts_change_type_without_more_casts(tmp_path):
    body = """s = Shape(x) z = ConstantOfShape(s) k = Constant<value_float=0.3>() f = Cast<to=1>(on)
              a = Sum(x, z, k, f) y = MatMul(a, w)"""
    result, _ = to_float16(model_of(body, inputs=", bool on"), {"x": X, "on": np.array(True)}, tmp_path)
    assert float16_operators(result) == ["ConstantOfShape", "Constant", "Sum", "MatMul"]
    assert [node.op_type for node in result.graph.node].count("Cast") == 3


@pytest.mark.parametrize("on", [False, True])
def test_reaches_into_subgraphs_and_functions(on, tmp_path):
    body = """a = local.Layer(x, w)
        b = If(on) <then_branch = t () => (float[2,4] p) { p = MatMul(a, w) },
                    else_branch = e () => (float[2,4] q) { q = local.Layer(x, w) }>
        y = Loop(n, "", b) <body = l (int64 i, bool c, float[2,4] v) => (bool d, float[2,4] u) {
            d = Identity(c) u = MatMul(v, w) }>"""
    layer = '<domain: "local", opset_import: ["": 17]> Layer (i, k) => (o) { m = MatMul(i, k) o = Tanh(m) }'
    model = model_of(body, ", int64 n = {3}", inputs=", bool on", functions=layer)
    samples = tmp_path / "samples"
    samples.mkdir()
    for taken in (False, True):
        np.savez(samples / f"{taken}.npz", x=X, on=np.array(taken))
    result, _ = to_float16(model, {"x": X, "on": np.array(on)}, tmp_path, "--inputs", samples, given=False)
    assert [weight.data_type for weight in result.graph.initializer if weight.dims] == [HALF]


def test_given_inputs_decide_what_overflows(tmp_path):
    model, feeds = model_of("a = MatMul(x, w) y = MatMul(a, w)"), {"x": X * 1e5}
    result, _ = to_float16(model, feeds, tmp_path)
    assert float16_operators(result) == []


def test_no_verify_says_what_was_not_measured(tmp_path):
    _, report = to_float16(model_of("y = MatMul(x, w)"), {"x": X}, tmp_path, "--no-verify")
    assert report["verdict"] == "not verified"
    assert {gap["code"] for gap in report["findings"]} >= {"not-run", "no-real-inputs"}


@pytest.mark.parametrize("last", ["y = Identity(b)", "y = Div(x, b)"])
def test_a_ruined_output_fails_and_leaves_the_input(last, tmp_path):
    path = tmp_path / "in.onnx"
    onnx.save(model_of(f"a = Add(x, k) b = Sub(a, k) {last}", ", float k = {8000}"), path)
    before = path.read_bytes()
    np.savez(tmp_path / "x.npz", x=X)
    options = ["-o", path, "--float16", "--inputs", tmp_path / "x.npz", "--json"]
    errors = json.loads(nnferry("convert", path, *options, status=1).stdout)["errors"]
    assert errors[-1]["code"] == "tolerance-not-met"
    assert path.read_bytes() == before


def test_without_real_inputs_the_first_layer_stays_and_nothing_passes(tmp_path):
    body = "c = Sub(x, k) m = MatMul(c, w) a = Add(m, bias) b = Tanh(a) y = MatMul(b, w)"
    model = model_of(body, ", float k = {70000}, float bias = {0.3}")
    result, report = to_float16(model, {"x": X + 70000}, tmp_path, given=False)
    assert not {"Sub", "Add"} & set(float16_operators(result))
    assert float16_operators(result).count("MatMul") == 1
    assert report["verdict"] == "not verified"


def test_only_the_nodes_that_cause_the_error_stay(tmp_path):
    body = "a = MatMul(x, w) b = Add(a, k) c = Sub(b, k) d = MatMul(c, w) e = Relu(d) y = MatMul(e, w)"
    result, report = to_float16(model_of(body, ", float k = {500}"), {"x": X}, tmp_path)
    assert float16_operators(result) == ["MatMul", "MatMul", "Relu", "MatMul"]
    assert report["verdict"] == "passed"


def test_the_advised_tolerance_passes(tmp_path):
    onnx.save(model_of("y = MatMul(x, w)"), tmp_path / "in.onnx")
    np.savez(tmp_path / "x.npz", x=X)
    call = ["convert", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", "--float16", "--json"]
    call += ["--inputs", tmp_path / "x.npz", "--tolerance"]
    [advice] = json.loads(nnferry(*call, "1e-7", status=1).stdout)["errors"][-1]["options"]
    assert advice["option"] == "--tolerance"
    assert json.loads(nnferry(*call, advice["value"]).stdout)["verdict"] == "passed"


def test_a_late_sample_that_overflows_is_seen(tmp_path):
    samples = tmp_path / "samples"
    samples.mkdir()
    for index in range(12):
        np.savez(samples / f"{index}.npz", x=X * (1e5 if index == 11 else 1 + index))
    model = model_of("a = MatMul(x, w) b = Tanh(a) y = MatMul(b, w)")
    _, report = to_float16(model, {"x": X * 1e5}, tmp_path, "--inputs", samples, given=False)
    assert any("12 given samples" in line for line in report["checked"])


@needs_shared
def test_composes_with_mxnet_input_opset_and_shape(tmp_path):
    source = SHARED / "corpus" / "mxnet" / "mtcnn-lnet" / "det4-symbol.json"
    options = ["--opset", 11, "--shape", "data=2,15,24,24"]
    nnferry("convert", source, "-o", tmp_path / "full.onnx", *options)
    printed = nnferry("convert", source, "-o", tmp_path / "half.onnx", "--float16", *options).stdout
    assert "in float16, output" in printed
    assert "no MXNet ran" in printed
    result = onnx.load(tmp_path / "half.onnx")
    onnx.checker.check_model(result, full_check=True)
    assert "Conv" in float16_operators(result)
    feeds = {"data": np.random.default_rng(0).random((2, 15, 24, 24), np.float32)}
    for name, wanted in run_onnxruntime(tmp_path / "full.onnx", feeds).items():
        actual = run_onnxruntime(result, feeds)[name]
        np.testing.assert_allclose(actual, wanted, rtol=0, atol=0.01 * np.abs(wanted).max())


@needs_shared
@pytest.mark.parametrize("name", ["mnist_cntk", "gpt2_ort_fp32", "dtln_1", "fastestdet", "silero_vad"])
def test_real_models_shrink_and_stay_near(name, tmp_path):
    model = next(model for model in corpus_models() if model.name == name)
    feeds = model.feeds()
    result, _ = to_float16(onnx.load(model.path), feeds, tmp_path, error=0.02)
    assert result.ByteSize() < 0.9 * model.path.stat().st_size
