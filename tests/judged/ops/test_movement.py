"""Operators that move elements or make them, at every version, against ONNX Runtime."""

import onnx
import pytest

from judges.compare import assert_close
from judges.generators.agreement import assert_agrees
from judges.generators.cases import Case, build_model, draw
from judges.generators.movement import GENERATORS, slices, through_reshapes, through_shape_arithmetic
from judges.program import EXECUTORS, run_nnferry
from judges.runtime import run_onnxruntime


@pytest.mark.parametrize("generator", GENERATORS)
def test_agrees_with_onnxruntime(generator, tmp_path):
    assert_agrees(generator, tmp_path, GENERATORS[generator])


@pytest.mark.parametrize("compute", [through_reshapes, through_shape_arithmetic])
def test_slice_takes_computed_operands(compute, tmp_path):
    cases = [
        Case("Slice", 15, case.inputs, constants=(1, 2, 3, 4))
        for case in draw(slices, 60)
        if case.opset >= 10
    ]
    model, feeds = build_model(cases)
    nodes = []
    for operand in model.graph.initializer:
        name, operand.name = operand.name, f"{operand.name}_stored"
        nodes += compute(name, operand, name.split("_")[0] + "_x0")
    nodes += model.graph.node
    model.graph.ClearField("node")
    model.graph.node.extend(nodes)
    onnx.save(model, tmp_path / "model.onnx")

    expected = run_onnxruntime(model, feeds)
    for executor, options in EXECUTORS.items():
        actual = run_nnferry(tmp_path / "model.onnx", feeds, tmp_path, *options)
        for case, name in zip(cases, expected, strict=True):
            assert_close(actual[name], expected[name], f"{executor}, {case}")
