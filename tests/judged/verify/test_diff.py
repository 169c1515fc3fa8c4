import json

import numpy as np
import onnx
import pytest

from judges.models.corpus import corpus_models
from judges.paths import ROOT
from judges.program import nnferry
from judges.runtime import run_onnxruntime

HEAD = '<ir_version: 8, opset_import: ["": 17]> g '
# The models whose inputs are the hardest to generate: indices, caches, masks, windows and a sample rate.
DEMANDING = {"attention_op24", "gpt2_ort_fp32", "llama_genai_fp16", "loop_if", "silero_vad"}


def save(path, text):
    onnx.save(onnx.parser.parse_model(HEAD + text), path)
    return path


def test_the_table_has_the_error_that_onnxruntime_shows(tmp_path):
    text = "(float[N,4] x) => (float[N,4] y, float[N,4] z) {{ t = Elu<alpha={}>(x) y = Sin(t) z = Neg(x) }}"
    paths = [save(tmp_path / f"{alpha}.onnx", text.format(alpha)) for alpha in (1.0, 1.5)]
    feeds = {"x": np.random.default_rng(0).normal(size=(3, 4)).astype(np.float32)}
    np.savez(tmp_path / "in.npz", **feeds)
    first, second = (run_onnxruntime(path, feeds)["y"] for path in paths)

    report = json.loads(nnferry("diff", *paths, "--inputs", tmp_path / "in.npz", "--json", status=1).stdout)
    assert report["verdict"] == "failed"
    assert [output["agrees"] for output in report["outputs"]] == [False, True]
    assert report["outputs"][0]["largest_error"] == pytest.approx(np.abs(first - second).max(), rel=1e-4)
    assert "Elu" in report["first_difference"]["where"]
    assert "'t' differs" in nnferry("diff", *paths, status=1).stdout


def test_other_names_are_matched_by_position(tmp_path):
    first = save(tmp_path / "a.onnx", "(float[N,4] x) => (float[N,4] y) { y = Add(x, x) }")
    second = save(tmp_path / "b.onnx", "(float[1,4] a) => (float[1,4] b) <float k = {2}> { b = Mul(a, k) }")
    result = nnferry("diff", first, second)
    assert "verification passed" in result.stdout
    assert "by position" in result.stderr


def test_a_missing_output_is_a_difference(tmp_path):
    first = save(tmp_path / "a.onnx", "(float[4] x) => (float[4] y, float[4] z) { y = Abs(x) z = Neg(x) }")
    second = save(tmp_path / "b.onnx", "(float[4] x) => (float[4] y) { y = Abs(x) }")
    assert "output 'z': only the first model has it" in nnferry("diff", first, second, status=1).stdout


@pytest.mark.parametrize(
    ("first", "second", "status"),
    [("float", "int64", 1), ("float", "string", 1), ("int32", "int64", 0), ("float", "double", 0)],
)
def test_each_model_gets_the_element_type_that_it_declares(first, second, status, tmp_path):
    text = "({}[8] x) => (float[8] y) {{ y = Cast<to = 1>(x) }}"
    paths = [save(tmp_path / f"{dtype}.onnx", text.format(dtype)) for dtype in (first, second)]
    result = nnferry("diff", *paths, status=status)
    assert f"the first model takes {first}[8], the second {second}[8]" in result.stdout + result.stderr


def test_inputs_of_other_shapes_are_a_difference(tmp_path):
    text = "(float[{0}] x) => (float[{0}] y) {{ y = Abs(x) }}"
    paths = [save(tmp_path / f"{size}.onnx", text.format(size)) for size in (3, 4)]
    assert "takes float[3], the second float[4]" in nnferry("diff", *paths, status=1).stdout


def test_a_checkpoint_against_its_own_translation_is_not_verified(tmp_path):
    checkpoint, model = ROOT / "examples" / "digits" / "digits-symbol.json", tmp_path / "digits.onnx"
    nnferry("convert", checkpoint, "-o", model, "--shape", "batch,1,8,8")
    for pair in ((checkpoint, model), (model, checkpoint)):
        printed = nnferry("diff", *pair, status=4).stdout
        assert "agrees" in printed and "no MXNet ran" in printed


def test_convert_says_whether_it_ran_the_models(tmp_path):
    model = save(tmp_path / "a.onnx", "(float[N,4] x) => (float[N,4] y) { y = Add(x, x) }")
    call = ("convert", model, "-o", tmp_path / "b.onnx", "--opset", 13)
    assert json.loads(nnferry(*call, "--json").stdout)["verdict"] == "passed"
    assert "nothing was run" in nnferry(*call, "--no-verify").stdout


@pytest.mark.parametrize("entry", [e for e in corpus_models() if e.name in DEMANDING], ids=lambda e: e.name)
def test_real_models_verify_without_inputs(entry):
    assert json.loads(nnferry("diff", entry.path, entry.path, "--json").stdout)["verdict"] == "passed"


def test_attention_behind_a_long_stride_gets_several_frames(tmp_path):
    graph = """(float[N,1,L] x) => (float[N,?,1] y) <float k = {%s}> {
        f = AveragePool<kernel_shape=[400], strides=[320]>(x)  t = Transpose<perm=[0,2,1]>(f)
        s = MatMul(t, f)  scaled = Mul(s, k)  p = Softmax(scaled)  y = MatMul(p, t) }"""
    right, wrong = (save(tmp_path / f"{scale}.onnx", graph % scale) for scale in (300, 100))
    nnferry("diff", right, wrong, status=1)
