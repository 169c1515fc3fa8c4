"""--shape on sizes that a model has fixed, judged by ONNX Runtime on the original, sample by sample."""

import numpy as np
import onnx
import pytest

from judges.compare import assert_close
from judges.marks import needs_shared
from judges.models.corpus import CORPUS
from judges.program import nnferry
from judges.runtime import onnxruntime_runner, run_onnxruntime


def write(folder, shape, result, body, opset=13):
    text = f'<ir_version: 8, opset_import: ["": {opset}]> g (float[{shape}] x) => (float[{result}] y) {body}'
    onnx.save(onnx.parser.parse_model(text), folder / "fixed.onnx")
    return folder / "fixed.onnx"


def draw(*shape):
    return np.random.default_rng(0).random(shape, np.float32)


def assert_same_rows(original, freed, name, batch):
    onnx.checker.check_model(freed, full_check=True)
    singles = list(map(onnxruntime_runner(original), ({name: part} for part in np.split(batch, 3))))
    for output, rows in run_onnxruntime(freed, {name: batch}).items():
        assert_close(rows, np.concatenate([single[output] for single in singles]), output)


ONE = "<value = float[1] {0.5}>"
FREED = {
    "reshape": ("1,2,3", "1,6", "<int64[2] s = {1,6}> {y = Reshape(x, s)}"),
    "open elsewhere": ("1,2,3", "1,6", "<int64[2] s = {1,-1}> {y = Reshape(x, s)}"),
    "old batch of two": ("2,2,3", "2,6", "<int64[2] s = {2,-1}> {y = Reshape(x, s)}"),
    "merged": (
        "1,2,3",
        "1,3,2",
        "<int64[2] s = {2,3}, int64[3] t = {1,3,2}, float[2,3] w = {1,2,3,4,5,6}>"
        "{a = Reshape(x, s) b = Softmax(a) c = Add(b, w) y = Reshape(c, t)}",
    ),
    "merged behind time": (
        "1,2,3",
        "1,2,3",
        "<int64[2] s = {2,3}, int64[3] t = {2,1,3}> {a = Transpose<perm=[1,0,2]>(x) b = Reshape(a, s)"
        " c = Softmax(b) d = Reshape(c, t) y = Transpose<perm=[1,0,2]>(d)}",
    ),
    "resize": ("1,1,2,2", "1,1,4,4", '<int64[4] s = {1,1,4,4}> {y = Resize(x, "", "", s)}'),
    "expand": ("2,1", "2,3", "<int64[2] s = {2,3}> {y = Expand(x, s)}"),
    "tile": ("1,2", "1,4", "<int64[2] s = {1,2}> {y = Tile(x, s)}"),
    "slice": ("1,4", "1,2", "<int64[2] s = {0,1}, int64[2] e = {1,3}> {y = Slice(x, s, e)}"),
    "class token": ("1,2,2", "1,3,2", "<float[1,1,2] c = {7,8}> {y = Concat<axis=1>(c, x)}"),
    "filled": (
        "2,2",
        "2,5",
        f"<int64[2] s = {{2,3}}> {{c = ConstantOfShape{ONE}(s) y = Concat<axis=1>(c, x)}}",
    ),
    "squeeze": (
        "1,3,1",
        "1,3",
        "<int64[1] z = {0}> {a = Squeeze(x) b = Softmax<axis=0>(a) y = Unsqueeze(b, z)}",
    ),
    "initial state": (
        "1,3,2",
        "1,1,1",
        "<float[1,1,2] w = {1,-2}, float[1,1,1] r = {0.5}, float[1,1,1] h = {0.3}>"
        '{a = Transpose<perm=[1,0,2]>(x) all, last = RNN<hidden_size=1>(a, w, r, "", "", h)'
        " y = Transpose<perm=[1,0,2]>(last)}",
    ),
}


@pytest.mark.parametrize("case", FREED)
@pytest.mark.parametrize(("command", "is_free"), [("convert", True), ("simplify", False)])
def test_a_batch_gives_the_rows_of_single_runs(case, command, is_free, tmp_path):
    original = write(tmp_path, *FREED[case])
    old, *rest = map(int, FREED[case][0].split(","))
    shape = ",".join(map(str, ["batch" if is_free else 3 * old, *rest]))
    report = nnferry(command, original, "-o", tmp_path / "freed.onnx", "--shape", shape).stdout
    assert "rows of 3 runs" in report
    assert_same_rows(original, tmp_path / "freed.onnx", "x", draw(3 * old, *rest))


MIXING = {
    "ReduceMean": "{m = ReduceMean(x) y = Sub(x, m)}",
    "Softmax": "{y = Softmax<axis=0>(x)}",
    "MatMul": "{t = Transpose(x) g = MatMul(x, t) y = MatMul(g, x)}",
    "DynamicQuantizeLinear": "{q, s, z = DynamicQuantizeLinear(x) y = Cast<to=1>(q)}",
    "CumSum": "<int64 a = {0}> {y = CumSum(x, a)}",
    "Concat": "<float[1,4] c = {1,2,3,4}> {j = Concat<axis=0>(x, c) y = ReduceMax<axes=[0]>(j)}",
}


@pytest.mark.parametrize("culprit", MIXING)
def test_a_mix_is_refused_without_running(culprit, tmp_path):
    original = write(tmp_path, "1,4", "1,4", MIXING[culprit])
    options = ["-o", tmp_path / "freed.onnx", "--shape", "batch,4", "--no-verify"]
    error = nnferry("convert", original, *options, status=3).stderr
    assert f"({culprit}-" in error
    assert "mixes the samples" in error
    assert not (tmp_path / "freed.onnx").exists()


def test_given_inputs_are_split_into_runs_and_the_opset_moves_too(tmp_path):
    original = write(tmp_path, *FREED["class token"])
    np.savez(tmp_path / "in.npz", x=draw(4, 2, 2))
    options = ["--shape", "batch,2,2", "--opset", 9, "--inputs", tmp_path / "in.npz"]
    assert "rows of 4 runs" in nnferry("convert", original, "-o", tmp_path / "freed.onnx", *options).stdout
    assert_same_rows(original, tmp_path / "freed.onnx", "x", draw(3, 2, 2))


def test_other_sizes_are_run_but_not_compared(tmp_path):
    body = '<int64[4] r = {1,2,4,6}, int64[3] s = {1,2,24}> {a = Resize(x, "", "", r) y = Reshape(a, s)}'
    original = write(tmp_path, "1,2,2,3", "1,2,24", body)
    report = nnferry("convert", original, "-o", tmp_path / "freed.onnx", "--shape", "batch,2,height,width")
    assert "can be run, but not compared" in report.stdout
    x = draw(2, 2, 5, 4)
    expected = x.repeat(2, axis=2).repeat(2, axis=3).reshape(2, 2, -1)
    assert_close(run_onnxruntime(tmp_path / "freed.onnx", {"x": x})["y"], expected)


def test_an_image_that_is_flattened_gets_its_sides_back(tmp_path):
    body = "<int64[2] s = {1,6}, int64[3] t = {1,2,3}> {a = Reshape(x, s) b = Neg(a) y = Reshape(b, t)}"
    original = write(tmp_path, "1,2,3", "1,2,3", body)
    nnferry("convert", original, "-o", tmp_path / "freed.onnx", "--shape", "batch,height,width")
    x = draw(2, 5, 4)
    assert_close(run_onnxruntime(tmp_path / "freed.onnx", {"x": x})["y"], -x)


def test_a_target_whose_sizes_overflow_is_refused(tmp_path):
    body = (
        """<int64[3] s = {2, 9223372036854775807, 4}> { t = Transpose<perm=[1,2,0]>(x) y = Reshape(t, s) }"""
    )
    original = write(tmp_path, "2,20,6", "a,b,c", body)
    error = nnferry("convert", original, "-o", tmp_path / "freed.onnx", "--shape", "n,20,6", status=3).stderr
    assert "overflows 64 bits" in error


def test_a_dense_layer_keeps_its_size(tmp_path):
    original = write(tmp_path, "1,2", "1,1", "<float[2,1] w = {1,2}> {y = MatMul(x, w)}")
    error = nnferry("convert", original, "-o", tmp_path / "freed.onnx", "--shape", "1,width", status=3).stderr
    assert "(MatMul-" in error


@pytest.mark.parametrize("command", ["run", "bench", "inspect"])
def test_commands_that_do_not_verify_do_not_free(command, tmp_path):
    original = write(tmp_path, *FREED["reshape"])
    assert "nnferry convert" in nnferry(command, original, "--shape", "3,2,3", status=3).stderr


@needs_shared
@pytest.mark.parametrize(
    "name",
    ["ants_qlinear", "fastestdet", "mnist_cntk", "retinaface_qdq", "squeezenet_fp16", "ultraface_rfb320"],
)
def test_image_models_of_the_corpus(name, tmp_path):
    original = CORPUS / f"{name}.onnx"
    graph = onnx.load(original).graph
    (image,) = (
        info for info in graph.input if info.name not in {weight.name for weight in graph.initializer}
    )
    rest = [dim.dim_value for dim in image.type.tensor_type.shape.dim[1:]]
    shape = ",".join(map(str, ["batch", *rest]))
    nnferry("convert", original, "-o", tmp_path / "freed.onnx", "--shape", shape, "--no-verify")
    batch = draw(3, *rest).astype(onnx.helper.tensor_dtype_to_np_dtype(image.type.tensor_type.elem_type))
    assert_same_rows(original, tmp_path / "freed.onnx", image.name, batch)
