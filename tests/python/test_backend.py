"""nnferry.backend under the onnx package's own runner."""

import re
import unittest
import warnings

import numpy as np
import onnx
import onnx.backend.test
import pytest

import nnferry
import nnferry.backend as backend
from judges.backend.conformance import SET_APART, assert_matches, cases, stored
from judges.models.session_models import model_of

X = np.float32([[1, -2], [3, 4]])
SCALAR_IN_SEQUENCE = "test_loop16_seq_none"


def test_onnx_backend_test_passes():
    """Leaves out the real models, which need a download, and what other tests judge."""
    with warnings.catch_warnings(action="ignore"):  # some cases overflow on purpose
        groups = onnx.backend.test.BackendTest(backend).test_cases
    del groups["OnnxBackendRealModelTest"]
    set_apart = re.compile(f"({'|'.join([*SET_APART, SCALAR_IN_SEQUENCE])})_cpu")
    chosen = [
        group(name)
        for group in groups.values()
        for name in dir(group)
        if name.endswith("_cpu") and not set_apart.fullmatch(name)
    ]
    result = unittest.TestResult()
    unittest.TestSuite(chosen).run(result)
    assert {case.id(): text for case, text in result.errors + result.failures + result.skipped} == {}
    assert result.testsRun > 1500


@cases(SCALAR_IN_SEQUENCE)
def test_the_runner_cannot_compare_a_scalar_in_a_sequence(case):
    feeds, expected = stored(case)
    with pytest.raises(TypeError, match="Unable to compare"):
        onnx.backend.test.BackendTest.assert_similar_outputs(expected, expected, **case.tolerances())
    assert_matches(list(backend.run_model(case.model(), feeds)), expected, **case.tolerances())


def test_inputs_and_outputs_go_by_position_or_name():
    model = model_of("(float[2,2] x) => (float[2,2] y) { y = Neg(x) }")
    for inputs in (X, [X], {"x": X}):
        outputs = backend.run_model(model, inputs)
        np.testing.assert_array_equal([outputs[0], outputs["y"], outputs.y], [-X] * 3)
    with pytest.raises(nnferry.BadInputError, match="2 inputs are given"):
        backend.run_model(model, [X, X])


def test_run_node_follows_the_opset():
    node = onnx.helper.make_node("Hardmax", ["x"], ["y"], axis=0)
    np.testing.assert_array_equal(backend.run_node(node, [X]).y, [[0, 0], [1, 1]])
    np.testing.assert_array_equal(backend.run_node(node, [X], opset_version=11).y, [[0, 0], [0, 1]])


def test_run_node_takes_omitted_inputs_and_sequences():
    clip = onnx.helper.make_node("Clip", ["x", "", "most"], ["y"])
    np.testing.assert_array_equal(backend.run_node(clip, [X, np.float32(2)]).y, np.minimum(X, 2))
    concat = onnx.helper.make_node("ConcatFromSequence", ["s"], ["y"], axis=0)
    np.testing.assert_array_equal(backend.run_node(concat, [[X, X[:1]]]).y, np.concatenate([X, X[:1]]))


def test_other_devices_and_unknown_operators_are_not_compatible():
    known = model_of("(float x) => (float y) { y = Neg(x) }")
    assert backend.supports_device("CPU") and backend.is_compatible(known)
    assert not backend.supports_device("CUDA:0") and not backend.is_compatible(known, "CUDA")
    assert not backend.is_compatible(model_of("(float x) => (float y) { y = my.Own(x) }"))
