"""A freed batch gives ONNX Runtime's rows of separate runs or is refused, without verification."""

import numpy as np
import onnx
import pytest

from judges.compare import assert_close
from judges.marks import needs_shared
from judges.models.batch_cases import APART, MIXING, build
from judges.paths import SHARED
from judges.program import nnferry
from judges.runtime import onnxruntime_runner, run_onnxruntime


def save(nodes, folder, old_batch=1, **options):
    inputs = f"float[{old_batch},3,4] x" + (", float flag" if "flag" in nodes else "")
    model = build(nodes, inputs=inputs, **options)
    model.graph.output[0].type.tensor_type.elem_type = onnx.TensorProto.FLOAT
    onnx.save(model, folder / "fixed.onnx")
    return folder / "fixed.onnx"


def free(original, folder, shape="x=batch,3,4", status=0):
    options = ["-o", folder / "freed.onnx", "--shape", shape, "--no-verify"]
    return nnferry("convert", original, *options, status=status)


def assert_rows_of_separate_runs(original, folder, shared, old_batch=1):
    batch = np.random.default_rng(0).standard_normal((5 * old_batch, 3, 4), np.float32)
    run = onnxruntime_runner(original)
    expected = np.concatenate([run({"x": part, **shared})["y"] for part in np.split(batch, 5)])
    assert_close(run_onnxruntime(folder / "freed.onnx", {"x": batch, **shared})["y"], expected)


@pytest.mark.parametrize("case", APART)
def test_what_keeps_samples_apart_is_freed(case, tmp_path):
    original = save(APART[case], tmp_path)
    free(original, tmp_path)
    for flag in [1, 0] if "flag" in APART[case] else [None]:
        shared = {} if flag is None else {"flag": np.array(flag, np.float32)}
        assert_rows_of_separate_runs(original, tmp_path, shared)


@pytest.mark.parametrize("case", MIXING)
def test_what_mixes_samples_is_refused_by_node(case, tmp_path):
    error = free(save(MIXING[case], tmp_path), tmp_path, status=3).stderr
    assert f"{case.split(':')[0]}-" in error
    assert "the samples of a batch" in error
    assert not (tmp_path / "freed.onnx").exists()


@pytest.mark.parametrize(
    "case",
    ["products", "own positions, flattened", "zeros of its shape", "loop over the samples", "unpooling"],
)
def test_an_old_batch_of_two(case, tmp_path):
    original = save(APART[case], tmp_path, old_batch=2)
    free(original, tmp_path)
    assert_rows_of_separate_runs(original, tmp_path, {}, old_batch=2)


@pytest.mark.parametrize(("second", "status"), [("1,2,1,0", 0), ("0,2,1,0", 3), ("1,0,1,2", 3)])
def test_fixed_coordinates_for_an_old_batch_of_two(second, status, tmp_path):
    indices = f"k = Constant<value=int64[2,2,2] {{0,2,0,0,{second}}}>()"
    original = save(f"{indices} y = GatherND(x, k)", tmp_path, old_batch=2)
    free(original, tmp_path, status=status)
    if status == 0:
        assert_rows_of_separate_runs(original, tmp_path, {}, old_batch=2)


@needs_shared
@pytest.mark.parametrize("is_simplified", [False, True])
@pytest.mark.parametrize("name", ["conv_lstm", "convnext_v2", "llama", "segformer", "swin", "topk_detector"])
def test_exports_of_pytorch(name, is_simplified, tmp_path):
    original = source = SHARED / "corpus" / "deploy" / f"{name}.onnx"
    one = dict(np.load(original.with_suffix(".npz")))
    if is_simplified:
        source = tmp_path / "simplified.onnx"
        nnferry("simplify", original, "-o", source, "--no-verify")
    shapes = [f"--shape={key}=batch," + ",".join(map(str, value.shape[1:])) for key, value in one.items()]
    nnferry("convert", source, "-o", tmp_path / "freed.onnx", *shapes, "--no-verify")
    samples = [{key: np.roll(value, shift, -1) for key, value in one.items()} for shift in range(3)]
    batch = {key: np.concatenate([sample[key] for sample in samples]) for key in one}
    expected = np.concatenate([result["y"] for result in map(onnxruntime_runner(original), samples)])
    assert_close(run_onnxruntime(tmp_path / "freed.onnx", batch)["y"], expected)


@pytest.mark.parametrize(("axis", "status"), [(0, 3), (2, 0)])
def test_a_local_function_inside_a_loop(axis, status, tmp_path):
    function = f'<domain: "local", opset_import: ["": 18]> f (a) => (b) {{ b = Softmax<axis={axis}>(a) }}'
    body = "b (int64 i, bool go, float[1,3,4] h) => (bool on, o) { on = Identity(go) o = local.f(h) }"
    original = save(f"y = Loop(i3, yes, x) <body = {body}>", tmp_path, functions=function)
    free(original, tmp_path, status=status)
    if status == 0:
        assert_rows_of_separate_runs(original, tmp_path, {})


@needs_shared
@pytest.mark.parametrize(
    ("name", "shape", "culprit"),
    [
        ("batch_in_branch_a", "audio=batch,400", "ReduceMax"),
        ("batch_alike_samples_a", "input_ids=batch,12", "Scan"),
    ],
)
def test_mixes_that_no_generated_sample_shows(name, shape, culprit, tmp_path):
    original = SHARED / "cases" / "verdicts" / f"{name}.onnx"
    assert f"({culprit}-" in free(original, tmp_path, shape, status=3).stderr
