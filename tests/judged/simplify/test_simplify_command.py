"""The options and reports of `nnferry simplify`, judged by onnx.checker and ONNX Runtime."""

import json

import numpy as np
import onnx
import onnx.parser
import pytest

from judges.compare import assert_close
from judges.models.example_models import misleading_model
from judges.mxnet.checkpoints import write_checkpoint
from judges.mxnet.two_layer_model import WEIGHTS, two_layers
from judges.program import nnferry
from judges.runtime import run_onnxruntime

HEADER = '<ir_version: 8, opset_import: ["" : 17]>\n'
LISTED = "g (float[2] x, float[2] w = {1, 4}) => (float[2] y) { r = Sqrt(w)  y = Pow(x, r) }"
TILED = """g (float[1,1] x) => (float[1024,1024] y) <float[1,2] w = {1.5, -2.5}, int64[2] n = {1024, 512}> {
  big = Tile(w, n)  y = Pow(x, big) }"""
X = np.float32([2, 3])


def simplify(text, folder, *options):
    onnx.save(onnx.parser.parse_model(text), folder / "in.onnx")
    result = nnferry("simplify", folder / "in.onnx", "-o", folder / "out.onnx", "--json", *options)
    model = onnx.load(folder / "out.onnx")
    onnx.checker.check_model(model, full_check=True)
    return model, json.loads(result.stdout)


def operators(model):
    return [node.op_type for node in model.graph.node]


def inputs(model):
    return [value.name for value in model.graph.input]


def test_listed_weights_become_constants(tmp_path):
    model, report = simplify(HEADER + LISTED, tmp_path)
    assert (operators(model), inputs(model)) == (["Pow"], ["x"])
    assert (report["before"]["nodes"], report["after"]["nodes"], report["verdict"]) == (2, 1, "passed")
    assert "--keep-defaults" in report["notes"][0]
    assert_close(run_onnxruntime(model, {"x": X})["y"], np.float32([2, 9]))


def test_defaults_stay_on_request_or_when_fed(tmp_path):
    np.savez(tmp_path / "sample.npz", x=X, w=X)
    for options in (["--keep-defaults"], ["--inputs", tmp_path / "sample.npz"]):
        model, _ = simplify(HEADER + LISTED, tmp_path, *options)
        assert (operators(model), inputs(model)) == (["Sqrt", "Pow"], ["x", "w"])


def test_ir_version_3_lists_the_new_weights(tmp_path):
    model, _ = simplify('<ir_version: 3, opset_import: ["" : 8]>' + LISTED, tmp_path)
    assert (model.ir_version, operators(model), inputs(model)) == (3, ["Pow"], ["x", "r"])
    assert_close(run_onnxruntime(model, {"x": X})["y"], np.float32([2, 9]))


@pytest.mark.parametrize(("options", "left"), [([], ["Tile", "Pow"]), (["--max-growth", 5 << 20], ["Pow"])])
def test_growth_is_limited(tmp_path, options, left):
    model, _ = simplify(HEADER + TILED, tmp_path, "--no-verify", *options)
    assert operators(model) == left


def test_functions_imports_and_stale_declarations(tmp_path):
    text = """<ir_version: 8, opset_import: ["" : 17, "" : 17, "local" : 1]>
    g (float[2] x) => (float[3] y) <float[7,7] e> { e = Exp(x)  y = local.Flip(e) }
    <domain: "local", opset_import: ["" : 17]> Flip (a) => (b) { b = Neg(a) }"""
    model, _ = simplify(text, tmp_path)
    assert (operators(model), len(model.functions), len(model.opset_import)) == (["Exp", "Neg"], 0, 1)
    assert_close(run_onnxruntime(model, {"x": X})["y"], -np.exp(X))


@pytest.mark.parametrize(
    "command", [["simplify"], ["convert", "--float16"], ["convert", "--shape", "x=n,2,2"]]
)
@pytest.mark.parametrize(("own", "imported", "share"), [(11, 17, 1 / 2), (17, 11, 1 / 4)])
def test_a_function_of_another_opset_keeps_its_meaning(tmp_path, command, own, imported, share):
    """Before opset 13, Softmax spans every axis from `axis` on."""
    text = f"""<ir_version: 8, opset_import: ["" : {own}, "local" : 1]>
    g (float[1,2,2] x) => (float[1,2,2] y) {{ y = local.Shares(x) }}
    <domain: "local", opset_import: ["" : {imported}]> Shares (a) => (b) {{ b = Softmax<axis=1>(a) }}"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "in.onnx")
    nnferry(command[0], tmp_path / "in.onnx", *command[1:], "-o", tmp_path / "out.onnx")
    outputs = run_onnxruntime(onnx.load(tmp_path / "out.onnx"), {"x": np.zeros((1, 2, 2), np.float32)})
    assert_close(outputs["y"], np.full((1, 2, 2), share, np.float32))


def test_skipping(tmp_path):
    model, _ = simplify(HEADER + LISTED, tmp_path, "--skip", "constants")
    assert operators(model) == ["Sqrt", "Pow"]
    typo = nnferry(
        "simplify", tmp_path / "in.onnx", "-o", tmp_path / "x.onnx", "--skip", "constans", status=2
    )
    assert "did you mean 'constants'" in typo.stderr


def test_a_checkpoint_says_that_its_translation_is_not_verified(tmp_path):
    path = write_checkpoint(tmp_path, two_layers(), WEIGHTS)
    result = nnferry("simplify", path, "-o", tmp_path / "out.onnx", "--outputs", "fc1")
    onnx.checker.check_model(tmp_path / "out.onnx", full_check=True)
    assert "not verified: the numbers of the translation" in result.stdout


def test_a_failure_names_the_pass(tmp_path):
    model, inputs = misleading_model()
    onnx.save(model, tmp_path / "in.onnx")
    np.savez(tmp_path / "sample.npz", **inputs)
    call = [
        "simplify",
        tmp_path / "in.onnx",
        "-o",
        tmp_path / "out.onnx",
        "--inputs",
        tmp_path / "sample.npz",
    ]
    assert "the pass at fault is 'sizes'" in nnferry(*call, status=1).stderr
    assert not (tmp_path / "out.onnx").exists()
    nnferry(*call, "--skip", "sizes", "--skip", "reshapes")
