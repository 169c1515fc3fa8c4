"""Edits of inputs and outputs, judged by ONNX Runtime and NumPy."""

import numpy as np
import onnx
import pytest

from judges.edited import edit, parse, refusal
from judges.paths import ROOT
from judges.program import nnferry
from judges.runtime import run_onnxruntime

RANDOM = np.random.default_rng(0)
MEAN, DEVIATION = np.array([124, 116, 104.5]), np.array([58, 57, 59.5])
NORMALIZE = ("--normalize", "x=124,116,104.5/58,57,59.5")
TO_PICTURES = ("--dtype", "x=uint8", "--layout", "x=nhwc", *NORMALIZE)
PICTURES = RANDOM.integers(0, 256, (2, 4, 5, 3), dtype=np.uint8)
X = ((PICTURES - MEAN) / DEVIATION).transpose(0, 3, 1, 2).astype(np.float32)
DIGITS = ROOT / "examples/digits"

CONVOLUTION = """(float[N,3,4,5] x) => (float[N,2,4,5] y) <float[2,3,1,1] w = {1, -2, 3, 0.5, 0.25, -1}>
                 { c = Conv(x, w) y = Tanh(c) }"""
IMAGE = parse(CONVOLUTION)
Y = run_onnxruntime(IMAGE, {"x": X})["y"]
TWO = parse("""(float[N,3] a, int64[N,3] b, float k) => (float[N,3] p, float[N,3] q)
               { f = Cast<to=1>(b) p = Mul(a, k) q = Sub(a, f) }""")
A, B = RANDOM.normal(size=(2, 3)).astype(np.float32), np.arange(6).reshape(2, 3)
K = np.array(2, np.float32)


def close(actual, expected, error=1e-5):
    assert actual.shape == expected.shape
    np.testing.assert_allclose(actual, expected, rtol=0, atol=error)


@pytest.mark.parametrize(
    "more",
    [(), ("--simplify",), ("--opset", "7"), ("--int32", "--ir-version", "9"), ("--shape", "x=2,3,4,5")],
    ids=" ".join,
)
def test_raw_pictures_become_the_input(more, tmp_path):
    options = (*TO_PICTURES, "--layout", "y=nhwc", "--rename", "x=image", "--rename", "y=map")
    result = edit(IMAGE, tmp_path, *options, *more)
    close(result.run({"image": PICTURES})["map"], Y.transpose(0, 2, 3, 1))
    assert len(result.findings("interface-changed")) == 4


def test_combines_with_float16(tmp_path):
    np.savez(tmp_path / "x.npz", x=PICTURES)
    result = edit(IMAGE, tmp_path, *TO_PICTURES, "--float16", "--inputs", tmp_path / "x.npz")
    close(result.run({"x": PICTURES})["y"], Y, 0.02)


@pytest.mark.parametrize(("opset", "ir_version"), [(6, 3), (8, 3)])
def test_old_models(opset, ir_version, tmp_path):
    listed = CONVOLUTION.replace("5] x)", "5] x, float[2,3,1,1] w)")
    result = edit(parse(listed, opset, ir_version), tmp_path, *TO_PICTURES)
    close(result.run({"x": PICTURES})["y"], Y)


def test_a_channels_last_model_takes_channels_first(tmp_path):
    model = parse("(float[2,4,5,3] x) => (float[2,4,5,3] y) { y = Softmax(x) }")
    result = edit(model, tmp_path, "--layout", "x=nchw", "--layout", "y=nchw", *NORMALIZE)
    expected = run_onnxruntime(model, {"x": X.transpose(0, 2, 3, 1)})["y"].transpose(0, 3, 1, 2)
    close(result.run({"x": PICTURES.transpose(0, 3, 1, 2).astype(np.float32)})["y"], expected)


@pytest.mark.parametrize("shape", [(2, 3), (3, 4, 5), (2, 4, 5, 3), (2, 3, 3, 3)])
def test_finds_the_channels(shape, tmp_path):
    sizes = ",".join(map(str, shape))
    result = edit(parse(f"(float[{sizes}] x) => (float[{sizes}] y) {{ y = Neg(x) }}"), tmp_path, *NORMALIZE)
    x = RANDOM.uniform(0, 255, shape).astype(np.float32)
    axis = shape.index(3)
    close(result.run({"x": x})["y"], np.moveaxis((MEAN - np.moveaxis(x, axis, -1)) / DEVIATION, -1, axis))


@pytest.mark.parametrize("dtype", ["float16", "float64", "int32", "uint8", "bool"])
def test_types_of_inputs(dtype, tmp_path):
    result = edit(TWO, tmp_path, "--dtype", f"a={dtype}", "--dtype", "b=float32")
    a = np.abs(3 * A).astype(dtype)
    close(result.run({"a": a, "b": B.astype(np.float32), "k": K})["q"], a.astype(np.float32) - B)


@pytest.mark.parametrize("dtype", ["float16", "float64", "int32"])
def test_types_of_outputs(dtype, tmp_path):
    found = edit(TWO, tmp_path, "--dtype", f"p={dtype}").run({"a": A, "b": B, "k": K})["p"]
    np.testing.assert_array_equal(found, (A * K).astype(dtype), strict=True)


def test_an_edited_model_is_edited_again(tmp_path):
    once = edit(IMAGE, tmp_path, "--dtype", "y=float64").model
    close(edit(once, tmp_path, "--dtype", "y=float32").run({"x": X})["y"], Y)


def test_an_output_that_the_graph_reads_too(tmp_path):
    model = parse("(float[1,2,3] x) => (float[1,2,3] y, float[1,2,3] z) { y = Neg(x) z = Exp(y) }")
    found = edit(model, tmp_path, "--layout", "y=nhwc").run({"x": A[None]})
    close(found["y"], -A.T[None])
    close(found["z"], np.exp(-A[None]))


def test_an_output_out_of_range_is_refused(tmp_path):
    message = refusal(TWO, tmp_path, "--dtype", "q=uint8", status=1)
    assert "output 'q'" in message
    assert "which uint8 cannot" in message


def test_a_given_input_out_of_range_is_refused(tmp_path):
    np.savez(tmp_path / "x.npz", a=A, b=B + 255, k=K)
    message = refusal(TWO, tmp_path, "--dtype", "b=uint8", "--inputs", tmp_path / "x.npz")
    assert "input 'b': it holds 256, which uint8 cannot" in message


def test_names_may_swap(tmp_path):
    found = edit(TWO, tmp_path, "--rename", "p=q", "--rename", "q=p").run({"a": A, "b": B, "k": K})
    close(found["q"], A * K)
    close(found["p"], A - B)


@pytest.mark.parametrize("inner", ["c", "w"])
def test_an_inner_value_gives_up_its_name(inner, tmp_path):
    close(edit(IMAGE, tmp_path, "--rename", f"x={inner}").run({inner: X})["y"], Y)


def test_numbers_for_each_channel_fix_their_count(tmp_path):
    result = edit(parse("(float[N,C,H,W] x) => (float[N,C,H,W] y) { y = Neg(x) }"), tmp_path, *NORMALIZE)
    assert "float[N,3,H,W]" in result.findings("interface-changed")[0]
    close(result.run({"x": PICTURES.transpose(0, 3, 1, 2).astype(np.float32)})["y"], -X)


def test_a_normalized_input_may_meet_a_threshold(tmp_path):
    model = parse("(float[N,8] x) => (int32[N,8] y) { y = Cast<to=6>(x) }")
    result = edit(model, tmp_path, "--normalize", "x=0/0.001")
    assert (result.run({"x": np.full((1, 8), 0.0025, np.float32)})["y"] == 2).all()


def test_freezes_a_number_and_a_file(tmp_path):
    np.save(tmp_path / "b.npy", B)
    result = edit(TWO, tmp_path, "--freeze", "k=-1.5", "--freeze", f"b={tmp_path / 'b.npy'}", "--simplify")
    assert [port.name for port in result.model.graph.input] == ["a"]
    found = result.run({"a": A})
    close(found["p"], -1.5 * A)
    close(found["q"], A - B)


def test_a_frozen_operand_allows_an_older_opset(tmp_path):
    model = parse("(float[2,3] x, int64[1] axes) => (float[?,?] y) { y = ReduceSum(x, axes) }")
    result = edit(model, tmp_path, "--freeze", "axes=1", "--opset", "11")
    close(result.run({"x": A})["y"], A.sum(1, keepdims=True))


def test_freezes_a_condition_and_a_default(tmp_path):
    model = parse("""(float[2,3] x, bool c, float k) => (float[2,3] y) <float k = {7}> {
        y = If(c) <then_branch = t () => (float[2,3] r) { r = Mul(x, k) },
                   else_branch = e () => (float[2,3] s) { s = Neg(x) }> }""")
    result = edit(model, tmp_path, "--freeze", "c=true", "--freeze", "k=3", "--simplify")
    assert result.operators() == ["Mul"]
    close(result.run({"x": A})["y"], 3 * A)


def test_edits_a_piece(tmp_path):
    np.savez(tmp_path / "x.npz", x=X)
    result = edit(IMAGE, tmp_path, "--from", "c", "--layout", "c=nhwc", "--inputs", tmp_path / "x.npz")
    c = RANDOM.normal(size=(2, 4, 5, 2)).astype(np.float32)
    close(result.run({"c": c})["y"], np.tanh(c).transpose(0, 3, 1, 2))


@pytest.mark.parametrize("inputs", [{"x": X}, {"image": PICTURES}], ids=["old inputs", "new inputs"])
@pytest.mark.parametrize("outputs", [Y, Y.transpose(0, 2, 3, 1)], ids=["old outputs", "new outputs"])
def test_samples_and_recordings_may_have_either_interface(inputs, outputs, tmp_path):
    np.savez(tmp_path / "x.npz", **inputs)
    options = (*TO_PICTURES, "--rename", "x=image", "--layout", "y=nhwc")
    options += ("--inputs", tmp_path / "x.npz", "--expect", tmp_path / "y.npz")
    np.savez(tmp_path / "y.npz", y=outputs)
    assert any("recorded" in line for line in edit(IMAGE, tmp_path, *options).findings("outputs-agree"))
    np.savez(tmp_path / "y.npz", y=outputs[::-1])
    assert "differs from the recorded outputs" in refusal(IMAGE, tmp_path, *options, status=1)


def test_a_recording_for_inputs_that_the_result_cannot_take(tmp_path):
    np.savez(tmp_path / "x.npz", a=A, b=B, k=K)
    np.savez(tmp_path / "y.npz", p=A * K)
    options = ("--freeze", "k=3", "--inputs", tmp_path / "x.npz", "--expect", tmp_path / "y.npz")
    assert "cannot take input 'k'" in refusal(TWO, tmp_path, *options)


def test_a_checkpoint_is_edited_and_compared_with_its_recording(tmp_path):
    options = ("--layout", "data=nhwc", "--normalize", "data=3/16", "--dtype", "softmax_output=float64")
    options += ("--inputs", DIGITS / "inputs.npz", "--expect", DIGITS / "mxnet-outputs.npz")
    data = np.load(DIGITS / "inputs.npz")["data"]
    found = edit(DIGITS, tmp_path, *options).run({"data": data.transpose(0, 2, 3, 1) * 16 + 3})
    assert found["softmax_output"].dtype == np.float64
    close(found["softmax_output"], np.load(DIGITS / "mxnet-outputs.npz")["softmax_output"])


@pytest.mark.parametrize("more", [(), ("--normalize", "data=0/255")], ids=["alone", "normalized"])
def test_a_checkpoint_takes_bytes(more, tmp_path):
    plain = tmp_path / "plain.onnx"
    nnferry("convert", DIGITS, "-o", plain)
    result = edit(DIGITS, tmp_path, "--dtype", "data=uint8", *more, verdict="not verified")
    data = RANDOM.integers(0, 256, np.load(DIGITS / "inputs.npz")["data"][:1].shape, dtype=np.uint8)
    expected = run_onnxruntime(plain, {"data": (data / (255 if more else 1)).astype(np.float32)})
    close(result.run({"data": data})["softmax_output"], expected["softmax_output"])


def test_notes_a_deviation_for_another_scale(tmp_path):
    result = edit(IMAGE, tmp_path, "--dtype", "x=uint8", "--normalize", "x=0.5/0.25")
    assert any("multiply the mean and the deviation by 255" in note for note in result.findings("note"))


MISTAKES = [
    (IMAGE, "--layout z=nhwc", "names 'z', which is not an input or an output; the inputs are 'x'"),
    (IMAGE, "--layout x=hwc", "choose nhwc or nchw"),
    (IMAGE, "--layout x=nhwc --layout x=nchw", "given twice for 'x'"),
    (TWO, "--layout a=nhwc", "needs a batch, channels and at least one further axis"),
    (TWO, "--dtype float16", "needs a name here"),
    (TWO, "--dtype a=string", "cannot make it string"),
    (TWO, "--dtype a=int64 --int32", "leave out one of them"),
    (IMAGE, "--normalize y=0/1", "which is not an input"),
    (IMAGE, "--normalize x=1,2/3,4", "has numbers for 2 channels"),
    (IMAGE, "--normalize x=1,2,3/3,4", "3 means and 2 deviations"),
    (IMAGE, "--normalize x=1/2,0,2", "a deviation of 0"),
    (IMAGE, "--normalize x=nan/1", "mean"),
    (IMAGE, "--normalize x=1", "not a mean and a deviation"),
    (TWO, "--normalize b=0/1", "needs a model that takes floats"),
    (IMAGE, "--rename x=y", "which another input or output has"),
    (IMAGE, "--rename x=n --rename y=n", "which another input or output has"),
    (IMAGE, "--rename x", "not OLD=NEW"),
    (TWO, "--freeze k=1,2", "give one number for all elements"),
    (TWO, "--freeze k=1e39", "which float cannot hold"),
    (TWO, "--freeze b=1.5", "give a whole number"),
    (TWO, "--freeze b=1", "fix them with --shape"),
    (TWO, "--freeze k=absent.npy", "neither a list of numbers nor a file"),
    (TWO, "--freeze k=1 --dtype k=int32", "makes a constant of 'k', so no other edit applies"),
    (TWO, "--freeze b=9007199254740993.0", "which has lost digits"),
]


@pytest.mark.parametrize(("model", "options", "message"), MISTAKES, ids=[row[1] for row in MISTAKES])
def test_mistakes(model, options, message, tmp_path):
    assert message in refusal(model, tmp_path, *options.split())


def test_keeps_the_order_of_ports(tmp_path):
    graph = edit(TWO, tmp_path, "--dtype", "b=int8", "--dtype", "p=float64").model.graph
    assert [port.name for port in (*graph.input, *graph.output)] == ["a", "b", "k", "p", "q"]
    assert graph.input[1].type.tensor_type.elem_type == onnx.TensorProto.INT8
