"""Real ONNX models give ONNX Runtime's outputs on both executors."""

import numpy as np
import onnx
import onnx.inliner
import pytest

from judges.compare import assert_close
from judges.marks import needs_shared
from judges.models.corpus import corpus_models
from judges.program import EXECUTORS, run_nnferry
from judges.runtime import run_onnxruntime

pytestmark = needs_shared

MODELS = {model.name: model for model in corpus_models()}

# Where ONNX Runtime's kernel is too coarse to judge a model, it runs the operator's formula instead.
SIGMOID = """<domain: "formula", opset_import: ["": 11]>
    Sigmoid (x) => (y) {
      one = Constant<value = float {1}>()
      negated = Neg(x)
      power = Exp(negated)
      sum = Add(one, power)
      y = Reciprocal(sum)
    }"""
INSTANCE_NORMALIZATION = """<domain: "formula", opset_import: ["": 7]>
    InstanceNormalization <epsilon> (x, scale, bias) => (y) {
      wide = Cast<to = 11>(x)
      mean = ReduceMean<axes = [2, 3]>(wide)
      centred = Sub(wide, mean)
      squares = Mul(centred, centred)
      wide_variance = ReduceMean<axes = [2, 3]>(squares)
      variance = Cast<to = 1>(wide_variance)
      narrow = Cast<to = 1>(centred)
      zeros = Sub(scale, scale)
      flat = Flatten(variance)
      variances = Squeeze<axes = [0]>(flat)
      y = BatchNormalization<epsilon: float = @epsilon>(narrow, scale, bias, zeros, variances)
    }"""


def with_formula(path, formula):
    model, function = onnx.load(path), onnx.parser.parse_function(formula)
    for node in model.graph.node:
        if node.op_type == function.name:
            node.domain = function.domain
    model.functions.append(function)
    return onnx.inliner.inline_local_functions(model)


def assert_same_output(actual, expected, what):
    if isinstance(expected, list):  # ZipMap's maps become [rows, sorted keys]
        expected = np.float32([[row[key] for key in sorted(row)] for row in expected])
    if expected.dtype != np.float16:
        assert_close(actual, expected, what)
        return
    # ONNX Runtime keeps float32 between the nodes, where the model rounds. This is the tolerance of --expect.
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), what
    np.testing.assert_allclose(actual, expected, 1e-2, 4e-3 * float(np.abs(expected).max()), err_msg=what)


def assert_gives(model, feeds, expected, folder, executors=EXECUTORS):
    for executor in executors:
        actual = run_nnferry(model.path, feeds, folder, *EXECUTORS[executor])
        assert actual.keys() == expected.keys()
        for name, value in expected.items():
            assert_same_output(actual[name], value, f"{executor}, output {name}")


def judged_by_formula(model, formula):
    """ONNX Runtime's outputs with the formula, which must be other than with its kernel."""
    by_kernel = run_onnxruntime(model.path, model.feeds())
    by_formula = run_onnxruntime(with_formula(model.path, formula), model.feeds())
    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        for name, value in by_formula.items():
            assert_close(by_kernel[name], value)
    return by_formula


@pytest.mark.parametrize("name", sorted(MODELS.keys() - {"yunet_dynamic", "candy_coreml"}))
def test_gives_onnxruntimes_outputs(name, tmp_path):
    model, feeds = MODELS[name], MODELS[name].feeds()
    assert_gives(model, feeds, run_onnxruntime(model.path, feeds), tmp_path)


def test_yunet_gives_exact_sigmoids(tmp_path):
    """Some outputs are no larger than the error of ONNX Runtime's approximate Sigmoid."""
    model = MODELS["yunet_dynamic"]
    assert_gives(model, model.feeds(), judged_by_formula(model, SIGMOID), tmp_path)


def test_candy_gives_onnxruntimes_outputs_for_pixels(tmp_path):
    model = MODELS["candy_coreml"]
    feeds = {name: 255 * values for name, values in model.feeds().items()}
    assert_gives(model, feeds, run_onnxruntime(model.path, feeds), tmp_path)


def test_candy_amplifies_rounding_errors_of_a_black_image(tmp_path):
    """Its recipe gives pixels below 1 of 255, which it normalizes. The order of a sum then shows in the
    output, so the engine is judged by the test above alone.
    """
    model = MODELS["candy_coreml"]
    assert_gives(
        model, model.feeds(), judged_by_formula(model, INSTANCE_NORMALIZATION), tmp_path, ["interpreter"]
    )
