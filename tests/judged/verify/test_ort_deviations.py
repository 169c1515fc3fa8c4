"""A rewrite warns about a node exactly if ONNX Runtime and nnferry compute it differently."""

import numpy as np
import onnx
import pytest

from judges.models.ort_deviations import PAIRS
from judges.program import nnferry, run_nnferry
from judges.runtime import run_onnxruntime

WARNING = "ONNX Runtime"


def agrees_with_onnxruntime(form, folder):
    model = form.model()
    onnx.save(model, folder / "in.onnx")
    ours = run_nnferry(folder / "in.onnx", {}, folder, "--reference")
    return all(
        theirs.shape == ours[name].shape and np.allclose(theirs, ours[name], atol=1e-4)
        for name, theirs in run_onnxruntime(model, {}).items()
    )


def report_of(command, model, folder, *options):
    onnx.save(model, folder / "in.onnx")
    result = nnferry(command, folder / "in.onnx", "-o", folder / "out.onnx", *options)
    return result.stdout + result.stderr


@pytest.mark.parametrize("name", PAIRS)
def test_onnxruntime_deviates_only_on_the_listed_form(name, tmp_path):
    assert [agrees_with_onnxruntime(form, tmp_path) for form in PAIRS[name]] == [False, True]


@pytest.mark.parametrize("name", PAIRS)
def test_folding_warns(name, tmp_path):
    said = [WARNING in report_of("simplify", form.model(), tmp_path) for form in PAIRS[name]]
    assert said == [True, False]


@pytest.mark.parametrize(
    ("opset", "target", "differs"), [(9, 13, True), (9, 7, True), (9, 10, False), (13, 9, False)]
)
def test_converting_one_hot_warns_if_the_outputs_change(opset, target, differs, tmp_path):
    model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["": {opset}]>
      g (int64[N] x) => (float[N,4] y) <int64 depth = {{4}}, float[2] values = {{0, 1}}> {{
        y = OneHot(x, depth, values) }}""")
    report = report_of("convert", model, tmp_path, "--opset", target)
    feeds = {"x": np.int64([-6, -1, 0, 3, 4])}
    before, after = (run_onnxruntime(tmp_path / name, feeds)["y"] for name in ("in.onnx", "out.onnx"))
    assert np.array_equal(before, after) != differs
    assert (WARNING in report, "passed" not in report) == (differs, differs)
