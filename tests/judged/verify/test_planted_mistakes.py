"""`diff` finds the mistakes that people make when they port a model, and none where there is none."""

import functools

import numpy as np
import onnx
import onnxruntime
import pytest

from judges.models.planted import cnns, detectors, others, transformers
from judges.models.planted.net import scrambled
from judges.program import nnferry
from judges.runtime import onnxruntime_runner

SUBJECTS = cnns.SUBJECTS + transformers.SUBJECTS + detectors.SUBJECTS + others.SUBJECTS
MISTAKES = [(subject, mistake) for subject in SUBJECTS for mistake in subject.mistakes()]
NAMINGS = ["names kept", "names scrambled"]


@functools.cache
def model_of(subject, mistake=None, naming="names kept"):
    return subject.model(mistake) if naming == "names kept" else scrambled(model_of(subject, mistake))


@functools.cache
def right_runner(subject):
    return onnxruntime_runner(model_of(subject))


def saved(model, path):
    onnx.save(model, path)
    return path


def differ_clearly(expected, actual):
    """By more than rounding could explain."""
    if expected.shape != actual.shape:
        return True
    typical = np.median(np.abs(expected)) if expected.size else 0
    return not np.allclose(actual, expected, rtol=2e-3, atol=2e-3 * typical, equal_nan=True)


def exposing_input(subject, mistake):
    """The first of the subject's real inputs on which ONNX Runtime shows the mistake."""
    right, wrong = right_runner(subject), onnxruntime_runner(model_of(subject, mistake))
    for feeds in subject.real_inputs(np.random.default_rng(0)):
        if any(map(differ_clearly, right(feeds).values(), wrong(feeds).values())):
            return feeds
    raise AssertionError(f"no input exposes {mistake}")


def pair(subject, mistake, naming, folder):
    wrong = model_of(subject, mistake, naming)
    return saved(model_of(subject), folder / "right.onnx"), saved(wrong, folder / "wrong.onnx")


@pytest.mark.parametrize("naming", NAMINGS)
def test_generated_inputs_expose_nearly_all(naming, tmp_path):
    assert len({mistake for _, mistake in MISTAKES}) >= 50
    missed = [
        mistake
        for subject, mistake in MISTAKES
        if nnferry("diff", *pair(subject, mistake, naming, tmp_path), status=None).returncode != 1
    ]
    assert len(missed) <= 0.05 * len(MISTAKES), missed


@pytest.mark.parametrize(("subject", "mistake"), MISTAKES, ids=[mistake for _, mistake in MISTAKES])
def test_the_exposing_input_is_enough(subject, mistake, tmp_path):
    np.savez(tmp_path / "inputs.npz", **exposing_input(subject, mistake))
    for naming in NAMINGS:
        nnferry(
            "diff", *pair(subject, mistake, naming, tmp_path), "--inputs", tmp_path / "inputs.npz", status=1
        )


def optimize_with_onnxruntime(source, result):
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_BASIC
    options.optimized_model_filepath = str(result)
    options.log_severity_level = 4
    onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])


EQUALS = {
    "itself": lambda source, result: saved(onnx.load(source), result),
    "renamed": lambda source, result: saved(scrambled(onnx.load(source)), result),
    "simplified": lambda source, result: nnferry("simplify", source, "-o", result, "--no-verify"),
    "opset 16": lambda source, result: nnferry("convert", source, "-o", result, "--opset", 16, "--no-verify"),
    "opset 21": lambda source, result: nnferry("convert", source, "-o", result, "--opset", 21, "--no-verify"),
    "optimized": optimize_with_onnxruntime,
}


@pytest.mark.parametrize("equal", EQUALS)
@pytest.mark.parametrize("subject", SUBJECTS, ids=lambda subject: subject.name)
def test_an_equal_model_raises_no_alarm(subject, equal, tmp_path):
    source = saved(model_of(subject), tmp_path / "source.onnx")
    EQUALS[equal](source, tmp_path / "equal.onnx")
    nnferry("diff", source, tmp_path / "equal.onnx")
