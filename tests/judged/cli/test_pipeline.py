"""What `convert`, `simplify` and `extract` share: options, samples, findings and exit statuses."""

import json

import numpy as np
import onnx
import pytest
from PIL import Image

from judges.compare import assert_close
from judges.paths import ROOT
from judges.program import nnferry
from judges.runtime import run_onnxruntime

DIGITS = ROOT / "examples" / "digits"
X = np.random.default_rng(0).normal(size=(3, 4)).astype(np.float32)
NORMALIZED = """(float[N,4] x) => (float[N,4] y)
    <float[4] s = {1,2,3,4}, float[4,4] w = {1,2,3,4,5,6,7,8,9,1,2,3,4,5,6,8}> {
    i = Identity(x)  m = MatMul(i, w)  a = Add(m, s)  n = LayerNormalization(a, s)  y = Tanh(n) }"""
COMMANDS = {"convert": ["--simplify"], "simplify": [], "extract": ["--to", "y", "--simplify"]}


def save(path, graph, opset=17):
    header = f'<ir_version: 8, opset_import: ["": {opset}, "local": 1]>'
    onnx.save(onnx.parser.parse_model(f"{header} g {graph}"), path)
    return path


def report_of(*arguments, status=0):
    return json.loads(nnferry(*arguments, "--json", status=status).stdout)


def operators(path):
    return {node.op_type for node in onnx.load(path).graph.node}


def write_samples(folder, arrays, name="x"):
    folder.mkdir()
    for index, array in enumerate(arrays):
        np.savez_compressed(folder / f"{index}.npz", **{name: array})
    return folder


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_takes_the_options_of_the_others(command, tmp_path):
    model, result = save(tmp_path / "in.onnx", NORMALIZED), tmp_path / "out.onnx"
    options = ["--opset", 18, "--without", "LayerNormalization,Gemm", "--skip", "clips", "--strict"]
    report = report_of(command, model, "-o", result, *COMMANDS[command], *options)
    assert (report["verdict"], report["opset"]) == ("passed", 18)
    assert not operators(result) & {"LayerNormalization", "Gemm", "Identity"}
    assert_close(run_onnxruntime(result, {"x": X})["y"], run_onnxruntime(model, {"x": X})["y"])


def test_a_later_command_does_not_put_back_what_was_taken_out(tmp_path):
    model, plain = save(tmp_path / "in.onnx", NORMALIZED), tmp_path / "plain.onnx"
    nnferry("convert", model, "-o", plain, "--without", "LayerNormalization")
    nnferry("simplify", plain, "-o", tmp_path / "out.onnx")
    assert "LayerNormalization" not in operators(tmp_path / "out.onnx")
    assert "Gemm" in operators(tmp_path / "out.onnx")


def test_a_piece_goes_to_float16_on_the_samples_of_the_whole(tmp_path):
    model = save(tmp_path / "in.onnx", NORMALIZED)
    np.savez(tmp_path / "x.npz", x=X)
    options = ["--from", "i", "--to", "a", "--float16", "--inputs", tmp_path / "x.npz", "--strict"]
    nnferry("extract", model, "-o", tmp_path / "out.onnx", *options)
    w, s = (onnx.numpy_helper.to_array(weight) for weight in onnx.load(model).graph.initializer[::-1])
    assert "Cast" in operators(tmp_path / "out.onnx")
    np.testing.assert_allclose(run_onnxruntime(tmp_path / "out.onnx", {"i": X})["a"], X @ w + s, atol=0.05)


@pytest.mark.parametrize("command", ["convert", "simplify", "extract"])
def test_a_checkpoint_passes_only_with_outputs_from_mxnet(command, tmp_path):
    call = [
        command,
        DIGITS / "digits-symbol.json",
        "-o",
        tmp_path / "out.onnx",
        "--inputs",
        DIGITS / "inputs.npz",
    ]
    call += ["--to", "softmax_output"] if command == "extract" else []
    assert report_of(*call)["verdict"] == "not verified"
    assert report_of(*call, "--expect", DIGITS / "mxnet-outputs.npz", "--strict")["verdict"] == "passed"


def test_strict_writes_the_model_and_exits_with_4(tmp_path):
    model = save(tmp_path / "in.onnx", "(float[2] x) => (float[2] y) { y = local.Thing(x) }")
    report = report_of("convert", model, "-o", tmp_path / "out.onnx", "--opset", 13, "--strict", status=4)
    assert "unknown-operator" in {finding["code"] for finding in report["findings"]}
    assert (tmp_path / "out.onnx").exists()
    nnferry("diff", model, tmp_path / "out.onnx", status=4)


def test_strict_runs_a_model_that_only_changes_its_format(tmp_path):
    model = save(tmp_path / "in.onnx", NORMALIZED)
    assert report_of("convert", model, "-o", tmp_path / "out.onnxtxt", "--strict")["verdict"] == "passed"


def test_a_tolerance_decides_in_both_directions(tmp_path):
    scaled = "(float[N,4] x) => (float[N,4] y) <float k = {%s}> { y = Mul(x, k) }"
    a, b, c = (save(tmp_path / f"{k}.onnx", scaled % k) for k in ("1", "1.00001", "1.01"))
    nnferry("diff", a, b)
    nnferry("diff", a, b, "--tolerance", "1e-6", status=1)
    nnferry("diff", a, c, status=1)
    nnferry("diff", a, c, "--tolerance", "0.02")
    for wrong in ("-1", "1%", "nan"):
        assert "--tolerance" in nnferry("diff", a, b, f"--tolerance={wrong}", status=2).stderr


def test_the_same_problem_at_many_nodes_is_one_message(tmp_path):
    body = (
        " ".join(f"v{i} = Det(x)" for i in range(40))
        + " y = Sum("
        + ",".join(f"v{i}" for i in range(40))
        + ")"
    )
    model = save(tmp_path / "in.onnx", f"(float[N,N] x) => (float y) {{ {body} }}")
    call = nnferry("convert", model, "-o", tmp_path / "out.onnx", "--opset", 9, "--json", status=3)
    assert len(call.stderr.splitlines()) == 2
    assert "40 nodes" in call.stderr
    *nodes, last = json.loads(call.stdout)["errors"]
    assert {error["node"] for error in nodes} == {f"v{i}" for i in range(40)}
    assert (last["code"], last["options"]) == ("cannot-move", [{"option": "--opset", "value": "11"}])


def test_every_sample_of_a_folder_counts(tmp_path):
    a = save(tmp_path / "a.onnx", "(float[N,4] x) => (float[N,4] y) { y = Relu(x) }")
    b = save(tmp_path / "b.onnx", "(float[N,4] x) => (float[N,4] y) { y = Abs(x) }")
    samples = write_samples(tmp_path / "samples", [np.abs(X) + i for i in range(11)])
    (samples / "._0.npz").write_bytes(b"\0\5\26\7")
    (samples / "README.txt").write_text("eleven samples")
    assert "11 given samples" in nnferry("diff", a, b, "--inputs", samples).stdout
    np.save(samples / "late.npy", X)
    assert "(on 'late.npy')" in nnferry("diff", a, b, "--inputs", samples, status=1).stdout
    np.save(samples / "late.npy", X[:, :3])
    assert "(on 'late.npy')" in nnferry("diff", a, b, "--inputs", samples, status=2).stderr
    assert "a run takes one" in nnferry("run", a, "--inputs", samples, status=2).stderr


def test_samples_are_not_held_together(tmp_path):
    model = save(tmp_path / "in.onnx", "(float[N,4] x) => (float[N,4] y) { i = Identity(x) y = Relu(i) }")
    samples = write_samples(tmp_path / "samples", [np.tile(X + i, (20_000, 1)) for i in range(40)])
    options = ["--inputs", samples, "--max-memory", "20MB", "--strict"]  # half of what the samples take
    assert "40 given samples" in nnferry("simplify", model, "-o", tmp_path / "out.onnx", *options).stdout


def test_recordings_go_with_their_samples(tmp_path):
    model = save(tmp_path / "in.onnx", NORMALIZED)
    inputs = [X * (i + 1) for i in range(12)]
    outputs = [run_onnxruntime(model, {"x": x})["y"] for x in inputs]
    call = ["simplify", model, "-o", tmp_path / "out.onnx", "--inputs", write_samples(tmp_path / "x", inputs)]
    nnferry(*call, "--expect", write_samples(tmp_path / "y", outputs, "y"), "--strict")
    (tmp_path / "y" / "11.npz").rename(tmp_path / "y" / "other.npz")
    assert "'11.npz'" in nnferry(*call, "--expect", tmp_path / "y", status=2).stderr
    np.savez(tmp_path / "y" / "11.npz", y=outputs[0])
    (tmp_path / "y" / "other.npz").unlink()
    assert "'11.npz'" in nnferry(*call, "--expect", tmp_path / "y", status=1).stderr


@pytest.mark.parametrize("declared", ["float[N,3,2,3]", "uint8[1,2,3,3]", "float[3,H,W]"])
def test_a_picture_is_fitted_to_the_input(declared, tmp_path):
    large = Image.fromarray(np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8))
    small = np.asarray(large.resize((3, 2), Image.Resampling.BILINEAR))
    picture = small if "H" in declared else np.asarray(large)
    folder = tmp_path / "pictures"
    folder.mkdir()
    for name in ("a.ppm", "b.PPM"):
        (folder / name).write_bytes(b"P6 %d %d 255\n" % picture.shape[1::-1] + picture.tobytes())
    model = save(tmp_path / "in.onnx", f"({declared} x) => ({declared} y) {{ y = Identity(x) }}")
    nnferry("run", model, "--inputs", folder / "a.ppm", "-o", tmp_path / "y.npy")
    expected = small if "uint8" in declared else small.transpose(2, 0, 1) / 255
    np.testing.assert_allclose(np.load(tmp_path / "y.npy").squeeze(), expected, rtol=1e-6)
    assert "2 given samples" in nnferry("diff", model, model, "--inputs", folder, status=None).stdout
