"""Random nodes of the operators that ONNX Runtime's tools and skl2onnx write: run, and decomposed."""

import onnx
import pytest

from judges.compare import assert_close
from judges.generators import ort_exporters, ort_gpu_fusions, ort_quantizers
from judges.generators.agreement import REFUSALS, assert_agrees, onnxruntime_outputs
from judges.generators.cases import build_model, draw, type_of
from judges.program import nnferry
from judges.runtime import run_onnxruntime

DRAWS = 10
DECOMPOSING = [*ort_quantizers.GENERATORS, *ort_exporters.GENERATORS, *ort_gpu_fusions.GENERATORS]


def judge_of(generator):
    return ort_gpu_fusions.fused_outputs if generator in ort_gpu_fusions.GENERATORS else onnxruntime_outputs


@pytest.mark.parametrize("generator", DECOMPOSING + ort_exporters.WITHOUT_DECOMPOSITION)
def test_runs(generator, tmp_path):
    assert_agrees(generator, tmp_path, count=DRAWS, judge=judge_of(generator))


@pytest.mark.parametrize("generator", DECOMPOSING)
def test_decomposes(generator, tmp_path):
    judged = []
    for case in draw(generator, DRAWS):
        try:
            judged.append((case, judge_of(generator)(case)))
        except REFUSALS:
            continue  # `test_runs` fails if there are many
    for opset, batch in ((13, judged[::2]), (21, judged[1::2])):
        model, feeds = build_model([case for case, _ in batch])
        expected = [(case, value) for case, values in batch for value in values]
        for info, (_, value) in zip(model.graph.output, expected, strict=True):
            info.type.CopyFrom(type_of(value))
        path = tmp_path / "model.onnx"
        onnx.save(model, path)
        nnferry("convert", path, "-o", path, "--opset", opset, "--without", "com.microsoft", "--no-verify")
        onnx.checker.check_model(path, full_check=True)
        assert {node.domain for node in onnx.load(path).graph.node} == {""}
        for actual, (case, value) in zip(run_onnxruntime(path, feeds).values(), expected, strict=True):
            assert_close(actual, value, f"at opset {opset}: {case}")
