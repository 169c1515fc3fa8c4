"""Judges the conversion of a corpus graph by the outputs of MXNet. See docs/correctness.md."""

import enum
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import numpy.typing as npt
import onnx

from judges.compare import assert_close
from judges.mxnet.corpus import Arrays, Recording
from judges.program import nnferry, run_nnferry
from judges.runtime import onnxruntime_runner

Outputs = list[npt.NDArray[Any]]
Runner = Callable[[Arrays], Arrays]

SAMPLER_RUNS = 20
STANDARD_ERRORS = 5
MATCHED_ROWS = 0.98


class Verdict(enum.StrEnum):
    RIGHT = "right"
    REFUSED = "refused"
    INVALID = "does not run"
    WRONG = "wrong"
    NO_REFERENCE = "MXNet cannot run it"


class Outcome(NamedTuple):
    verdict: Verdict
    message: str = ""


def root_mean_square(array: npt.NDArray[Any]) -> float:
    return float(np.sqrt(np.square(array, dtype=np.float64).mean()))


def assert_within_rounding(actual: Outputs, recorded: Outputs) -> None:
    """The error is at most twice the change of MXNet's output on perturbed inputs, or one int8 step."""
    for found, (expected, nudged) in zip(actual, recorded, strict=True):
        allowed = max(2 * root_mean_square(nudged - expected), root_mean_square(expected) / 127)
        error = root_mean_square(found - expected)
        assert error <= allowed, f"off by {error:.3g}, where rounding explains {allowed:.3g}"


def assert_same_distribution(runs: list[Outputs], recorded: Outputs) -> None:
    """Every element has MXNet's mean, and together they have its spread."""
    for found, expected in zip(map(np.stack, zip(*runs, strict=True)), recorded, strict=True):
        spread = expected.std(axis=0, ddof=1)
        allowed = STANDARD_ERRORS * spread * np.sqrt(1 / len(found) + 1 / len(expected))
        assert (np.abs(found.mean(axis=0) - expected.mean(axis=0)) <= allowed).all(), "the means differ"
        ratio = root_mean_square(found.std(axis=0, ddof=1) / spread)
        assert 0.8 < ratio < 1.25, f"the spread is {ratio:.2f} times MXNet's"


def assert_same_detections(actual: Outputs, expected: Outputs) -> None:
    """Nearly every row that MXNet fills has an equal one, in any order, since close scores can swap."""
    batch_and_rows = expected[0].shape[:2]
    assert all(each.shape[:2] == batch_and_rows for each in expected), "the outputs differ"
    tables = [np.dstack([each.reshape(*batch_and_rows, -1) for each in side]) for side in (actual, expected)]
    for images in zip(*tables, strict=True):
        found, wanted = (rows[rows[:, 0] >= 0] for rows in images)
        matched = sum(np.isclose(found, row, rtol=1e-3, atol=1e-3).all(axis=1).any() for row in wanted)
        enough = MATCHED_ROWS * max(len(found), len(wanted))
        assert matched >= enough, f"{matched} of MXNet's {len(wanted)} detections are among {len(found)}"


def assert_matches(runs: list[Outputs], recording: Recording) -> None:
    actual, recorded = runs[0], recording.outputs()
    expected = [stack[0] for stack in recorded]
    shapes = [[each.shape for each in side] for side in (actual, expected)]
    assert shapes[0] == shapes[1], f"shapes {shapes[0]} instead of {shapes[1]}"
    assert all(np.isfinite(each).all() for each in expected), "MXNet's outputs are not finite"
    kind = recording.graph.kind
    if kind == "int8":
        return assert_within_rounding(actual, recorded)
    if kind == "sampler":
        return assert_same_distribution(runs, recorded)
    for place, (found, wanted) in enumerate(zip(actual, expected, strict=True)):
        try:
            assert_close(found, wanted, f"output {place}")
        except AssertionError:
            if kind != "detector":
                raise
            if wanted.ndim == 3 and wanted.shape[2] == 6:  # MultiBoxDetection has whole rows in one output
                assert_same_detections([found], [wanted])
            else:
                return assert_same_detections(actual, expected)


def judge(model: Path, recording: Recording, runners: dict[str, Callable[[], Runner]]) -> Outcome:
    graph = onnx.load(model).graph
    stored = {tensor.name for tensor in graph.initializer}
    with np.load(recording.folder / "inputs.npz") as inputs:
        # MXNet had zeros for the labels and states that are not listed.
        feeds = {
            each.name: inputs.get(
                each.name, np.zeros([d.dim_value for d in each.type.tensor_type.shape.dim], "f")
            )
            for each in graph.input
            if each.name not in stored
        }
    for name, load in runners.items():
        try:
            runner = load()  # once: each new session of ONNX Runtime draws the same numbers
            results = [runner(feeds) for _ in range(SAMPLER_RUNS if recording.graph.kind == "sampler" else 1)]
        except Exception as error:  # ONNX Runtime's errors have no base class of their own
            return Outcome(Verdict.INVALID, f"on {name}: {error}")
        try:
            assert_matches([[result[each.name] for each in graph.output] for result in results], recording)
        except AssertionError as error:
            return Outcome(Verdict.WRONG, f"on {name}: {error}")
    return Outcome(Verdict.RIGHT)


def shape_options(recording: Recording) -> list[str]:
    return [f"--shape={name}={','.join(map(str, shape))}" for name, shape in recording.graph.shapes.items()]


def judge_nnferry(recording: Recording, opset: int, folder: Path, *options: str) -> Outcome:
    model = folder / "converted.onnx"
    weights = ["--params", recording.params] if recording.params.exists() else []
    arguments = ["-o", model, "--opset", opset, *weights, *shape_options(recording), *options]
    # The whole graph must convert, also where only a part is compared.
    for symbol in dict.fromkeys([recording.graph.symbol, recording.symbol]):
        result = nnferry("convert", symbol, *arguments, status=None)
        if result.returncode != 0:
            errors = result.stderr.partition("error:")[2]
            return Outcome(Verdict.REFUSED, f"status {result.returncode}: {errors}")
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        return Outcome(Verdict.INVALID, f"onnx.checker: {error}")
    if not (recording.folder / "outputs.npz").exists():
        return Outcome(Verdict.NO_REFERENCE, recording.failure("run"))
    runners: dict[str, Callable[[], Runner]] = {
        "ONNX Runtime": lambda: onnxruntime_runner(model),
        "nnferry": lambda: lambda feeds: run_nnferry(model, feeds, folder, "--threads", 1),
    }
    return judge(model, recording, runners)


def judge_mx2onnx(recording: Recording) -> Outcome:
    model = recording.folder / "mx2onnx.onnx"
    if not model.exists():
        return Outcome(Verdict.REFUSED, recording.failure("export"))
    if not (recording.folder / "outputs.npz").exists():
        return Outcome(Verdict.NO_REFERENCE, recording.failure("run"))
    return judge(model, recording, {"ONNX Runtime": lambda: onnxruntime_runner(model)})
