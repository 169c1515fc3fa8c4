"""Random quantized and recurrent nodes, decomposed, must give the original's outputs on ONNX Runtime."""

from dataclasses import replace

import numpy as np
import onnx
import pytest

from judges.compare import assert_close
from judges.generators import quantized, recurrent
from judges.generators.agreement import REFUSALS, onnxruntime_outputs
from judges.generators.cases import build_model, draw, type_of
from judges.program import nnferry
from judges.runtime import run_onnxruntime

DRAWS = 6


def converted_outputs(case, expected, folder, *options):
    """All inputs but the first are constants."""
    model, feeds = build_model([replace(case, constants=tuple(range(1, len(case.inputs))))])
    for info, value in zip(model.graph.output, expected, strict=True):
        info.type.CopyFrom(type_of(value))
    path = folder / "model.onnx"
    onnx.save(model, path)
    nnferry("convert", path, "-o", path, "--no-verify", *options)
    onnx.checker.check_model(path, full_check=True)
    left = {(node.domain, node.op_type) for node in onnx.load(path).graph.node}
    assert (case.domain, case.operator) not in left
    return run_onnxruntime(path, feeds).values()


def cases_with_outputs(generator, judge):
    """Random cases, each with its expected outputs and a target opset."""
    judged = []
    for case in draw(generator, 4 * DRAWS):
        try:
            judged.append((case, judge(case), 13 if len(judged) % 2 else 7))
        except REFUSALS:
            continue
        if len(judged) == DRAWS:
            break
    assert len(judged) == DRAWS
    return judged


def assert_same_quantized_values(actual, expected, case):
    """ONNX Runtime's own operators round in another order than QuantizeLinear, so ties can differ by 1."""
    if case.domain and expected.dtype in quantized.BYTES:
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), case
        np.testing.assert_allclose(actual.astype(int), expected, rtol=0, atol=1, err_msg=str(case))
    else:
        assert_close(actual, expected, str(case))


@pytest.mark.parametrize("generator", quantized.GENERATORS)
def test_quantized_operators_decompose(generator, tmp_path):
    for case, expected, opset in cases_with_outputs(generator, onnxruntime_outputs):
        if case.attributes.get("ceil_mode") and case.attributes.get("count_include_pad"):
            continue  # refused: AveragePool counts otherwise
        options = ("--opset", opset, "--without", case.domain or case.operator)
        for pair in zip(converted_outputs(case, expected, tmp_path, *options), expected, strict=True):
            assert_same_quantized_values(*pair, case)


@pytest.mark.parametrize(
    ("generator", "judge"),
    [
        *((generator, recurrent.time_first_outputs) for generator in recurrent.GENERATORS),
        (quantized.pack, quantized.reference_outputs),
        (quantized.unpack, quantized.reference_outputs),
    ],
)
def test_cells_and_packing_decompose(generator, judge, tmp_path):
    for case, expected, opset in cases_with_outputs(generator, judge):
        actual = converted_outputs(case, expected, tmp_path, "--opset", opset, "--without", case.operator)
        for pair in zip(actual, expected, strict=True):
            assert_close(*pair, str(case))
