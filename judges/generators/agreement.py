"""Checks that both executors give ONNX Runtime's outputs for the cases of a generator (see cases.py).

def softmax(rng):
    x = tensor(rng, some_shape(rng, min_rank=1))
    return Case("Softmax", some_opset(rng, "Softmax"), [x], {"axis": some_axis(rng, x.ndim)})

def test_softmax(tmp_path):
    assert_agrees(softmax, tmp_path)
"""

from collections import defaultdict

import judges.no_telemetry  # noqa: F401

import onnx
from onnxruntime.capi import onnxruntime_pybind11_state as errors

from judges.backend.data_sets import read_values, write_values
from judges.compare import assert_close
from judges.generators.cases import build_model, draw, type_of
from judges.program import EXECUTORS, nnferry
from judges.runtime import run_onnxruntime

REFUSALS = (
    errors.Fail,
    errors.InvalidArgument,
    errors.InvalidGraph,
    errors.NotImplemented,
    errors.RuntimeException,
)


def onnxruntime_outputs(case):
    return list(run_onnxruntime(*build_model([case])).values())


def assert_agrees(generator, folder, count=40, kept=0.75, judge=onnxruntime_outputs, compare=assert_close):
    """Cases that ONNX Runtime refuses are dropped, but the share `kept` must remain.

    `judge` gives a case's expected outputs, and `compare` takes an actual one, an expected one and a label.
    """
    batches, refusals = defaultdict(list), []
    for case in draw(generator, count):
        try:
            expected = judge(case)
        except REFUSALS as refusal:
            refusals.append(f"{case}\n{refusal}")
        else:
            batches[case.domain, case.opset].append((case, expected))
    assert count - len(refusals) >= kept * count, f"{len(refusals)} draws were refused, first {refusals[0]}"
    for batch in batches.values():
        _check_batch(batch, folder, compare)


def _check_batch(batch, folder, compare):
    """Runs the cases as one model, which is faster than one run for each."""
    model, feeds = build_model([case for case, _ in batch])
    expected = [(case, index, value) for case, values in batch for index, value in enumerate(values)]
    for info, (_, _, value) in zip(model.graph.output, expected, strict=True):
        info.type.CopyFrom(type_of(value))
    onnx.save(model, folder / "model.onnx")
    inputs = folder / f"inputs-{len(feeds)}"
    write_values(inputs, "input", model.graph.input, feeds.values())

    for executor, options in EXECUTORS.items():
        outputs = folder / f"outputs-{len(expected)}"
        result = nnferry(
            "run", folder / "model.onnx", "--inputs", inputs, "-o", outputs, *options, status=None
        )
        if result.returncode != 0 and len(batch) > 1:
            for single in batch:
                _check_batch([single], folder, compare)
        assert result.returncode == 0, f"{executor}: {result.stderr}in the batch of {batch[0][0]}"
        actual = read_values(outputs, "output", model.graph.output)
        for found, (case, index, value) in zip(actual, expected, strict=True):
            _compare_values(found, value, f"{executor}, output {index} of {case}", compare)


def _compare_values(actual, expected, what, compare):
    if not isinstance(expected, list):
        compare(actual, expected, what)
        return
    assert len(actual) == len(expected), what
    for actual_element, expected_element in zip(actual, expected, strict=True):
        compare(actual_element, expected_element, what)
