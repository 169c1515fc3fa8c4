"""The onnx package's backend cases on both executors, with the cases' own tolerances."""

import tempfile
from pathlib import Path

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from judges.backend.conformance import (
    ALL_OTHERS,
    BERNOULLI,
    DROPOUT,
    INVERTED,
    NOISY_ZEROS,
    OUT_OF_RANGE,
    OVERHANG,
    ROUNDED_STEPWISE,
    SWALLOWED,
    assert_matches,
    cases,
    stored,
)
from judges.backend.data_sets import read_values, write_values
from judges.backend.suite import SHIPPED, SuiteCase
from judges.program import EXECUTORS, nnferry
from judges.runtime import run_onnxruntime

REPEATS = 4000


def run_on_each_executor(case):
    outputs = case.model().graph.output
    for options in EXECUTORS.values():
        with tempfile.TemporaryDirectory() as folder:
            nnferry("run", case.path, "--inputs", *case.data_sets(), "-o", folder, *options)
            yield read_values(Path(folder), "output", outputs)


def assert_gives(case, expected):
    for actual in run_on_each_executor(case):
        assert_matches(actual, expected, **case.tolerances())


def assert_gives_instead(case, right):
    """The stored outputs are not the right ones, and nnferry's are."""
    with pytest.raises(AssertionError, match="Not equal to tolerance"):
        assert_matches(right, stored(case)[1], **case.tolerances())
    assert_gives(case, right)


@cases(ALL_OTHERS)
def test_gives_the_stored_outputs(case):
    assert_gives(case, stored(case)[1])


def repeated_draws(case, folder):
    """Checks types and shapes, then yields the outputs for the first input repeated along a new axis."""
    feeds, expected = stored(case)
    for actual in run_on_each_executor(case):
        assert [(y.dtype, y.shape) for y in actual] == [(y.dtype, y.shape) for y in expected]

    model, (first, *others) = case.model(), feeds.values()
    for info in (model.graph.input[0], *model.graph.output):
        info.type.tensor_type.ClearField("shape")
    onnx.save(model, folder / "model.onnx")
    write_values(
        folder / "test_data_set_0", "input", model.graph.input, [np.stack([first] * REPEATS), *others]
    )
    yield from run_on_each_executor(SuiteCase(folder))


def assert_chances(happened, chances):
    """Within six standard deviations."""
    deviation = np.sqrt(chances * (1 - chances) / REPEATS)
    assert np.all(np.abs(happened.mean(axis=0) - chances) <= 6 * deviation)


@cases(BERNOULLI)
def test_bernoulli_draws_ones_with_the_given_chances(case, tmp_path):
    [chances] = stored(case)[0].values()
    for [y] in repeated_draws(case, tmp_path):
        assert np.isin(y, [0, 1]).all()
        assert_chances(y == 1, chances)


@cases(DROPOUT)
def test_dropout_drops_its_ratio_and_scales_the_rest(case, tmp_path):
    x, ratio, _ = stored(case)[0].values()
    for y, *masks in repeated_draws(case, tmp_path):
        kept = y != 0
        assert_chances(kept, 1 - ratio)
        np.testing.assert_allclose(y, kept * x / (1 - ratio), **case.tolerances())
        assert all(np.array_equal(mask, kept) for mask in masks)


@cases(OUT_OF_RANGE)
def test_casts_out_of_range_are_undefined(case):
    """The stored outputs hold whatever the installed ml_dtypes makes of them. Those of onnx 1.22 wrap."""
    assert "fixed point: undefined if OOR" in onnx.defs.get_schema("Cast").doc
    feeds, [expected] = stored(case)
    limits = ml_dtypes.iinfo(expected.dtype)
    defined = (feeds["input"] >= limits.min) & (feeds["input"] <= limits.max)
    assert defined.any() and not defined.all()
    for [actual] in run_on_each_executor(case):
        assert_matches(actual[defined], expected[defined], rtol=0, atol=0)

    earlier = SuiteCase(SHIPPED / "node" / case.name)
    assert_gives(earlier, stored(earlier)[1])


@cases(OVERHANG)
def test_what_ceil_mode_adds_is_not_padding(case):
    """The node has no pads for `count_include_pad` to count, yet the stored outputs count some."""
    [node] = case.model().graph.node
    assert not {"pads", "auto_pad"} & {attribute.name for attribute in node.attribute}
    assert_gives_instead(case, list(run_onnxruntime(case.path, stored(case)[0]).values()))


@cases(SWALLOWED)
def test_expanded_log_softmax_rounds_its_sum_to_one(case):
    """The stored outputs are LogSoftmax's, which these nodes cannot give in their element type."""
    feeds, _ = stored(case)
    assert 1 + 2 * np.exp(feeds["x"].min()) == feeds["x"].dtype.type(1)
    rounded = ReferenceEvaluator(case.model()).run(None, feeds)
    if feeds["x"].dtype != np.float16:
        assert_gives_instead(case, rounded)
        return
    # The engine computes float16 in float32, where the sum is not rounded away.
    expected = {"interpreter": rounded, "engine": stored(case)[1]}
    for executor, actual in zip(EXECUTORS, run_on_each_executor(case), strict=True):
        assert_matches(actual, expected[executor], **case.tolerances())


class Softmax(OpRun):
    """Rounds once, where onnx's own rounds after each of its steps."""

    def _run(self, x, axis):
        powers = np.exp(x.astype(np.float64))
        return ((powers / powers.sum(axis, keepdims=True)).astype(x.dtype),)


@cases(ROUNDED_STEPWISE)
def test_tolerance_excludes_a_correctly_rounded_softmax(case):
    assert_gives_instead(case, ReferenceEvaluator(case.model(), new_ops=[Softmax]).run(None, stored(case)[0]))


@cases(NOISY_ZEROS)
def test_stored_transform_has_noise_above_its_tolerance(case):
    x = stored(case)[0]["x"]
    exact = np.fft.ifft(np.float64(x) @ [1, 1j], axis=1)
    assert_gives_instead(case, [np.float32(np.stack([exact.real, exact.imag], axis=-1))])


@cases(INVERTED)
def test_expanded_bernoulli_draws_zeros_with_the_given_chances(case, tmp_path):
    """Its nodes compute `uniform > x`, the opposite of what Bernoulli is said to do."""
    uniform, greater, _ = case.model().graph.node
    assert (greater.op_type, greater.input) == ("Greater", [*uniform.output, "x"])
    for [y] in repeated_draws(case, tmp_path):
        assert_chances(y == 0, stored(case)[0]["x"])
