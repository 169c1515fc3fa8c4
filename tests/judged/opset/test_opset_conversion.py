"""Backend cases, random one-node models and real models keep their outputs at other opsets."""

import functools
import os
import random
import zlib
from collections import Counter

import numpy as np
import onnx
import pytest

from judges.backend.suite import suite_cases
from judges.generators import (
    attention,
    elementwise,
    indexing,
    movement,
    nonstandard,
    quantized,
    recurrent,
    reductions,
    resize,
    vision,
    windows,
)
from judges.generators.agreement import REFUSALS
from judges.generators.cases import build_model, draw, type_of
from judges.marks import needs_shared
from judges.models.corpus import corpus_models
from judges.opset.checks import tolerance_by_peak
from judges.opset.conversions import (
    CORPUS_TARGETS,
    INVALID_ORIGINAL,
    TARGETS,
    Subject,
    Verdict,
    convert_case,
    convert_corpus_model,
    convert_with_nnferry,
    has_types,
)
from judges.paths import PROGRAM
from judges.runtime import run_onnxruntime

CONVERT = functools.partial(convert_with_nnferry, PROGRAM)
FAULTS = (Verdict.INVALID, Verdict.WRONG)

DRAWS = int(os.environ.get("NNFERRY_DRAWS", "4"))  # of each generator
GENERATORS = [
    *attention.GENERATORS,
    *elementwise.GENERATORS,
    *indexing.INDEXING,
    *indexing.SELECTING,
    *indexing.COMPUTING,
    *movement.GENERATORS,
    *nonstandard.GENERATORS,
    *quantized.GENERATORS,
    *recurrent.GENERATORS,
    *reductions.GENERATORS,
    *resize.GENERATORS,
    *vision.GENERATORS,
    *windows.GENERATORS,
]


def test_a_sample_of_the_backend_cases():
    """Every second case goes to one opset. bench/opset_conversion.py takes them to all."""
    outcomes = [
        outcome
        for case in suite_cases()[::2]
        for outcome in convert_case(case, [random.Random(case.name).choice(TARGETS)], CONVERT)
    ]
    assert [outcome for outcome in outcomes if outcome.verdict in FAULTS] == []
    up = Counter(outcome.verdict for outcome in outcomes if outcome.target > outcome.source)
    down = Counter(outcome.verdict for outcome in outcomes if outcome.target < outcome.source)
    assert up[Verdict.RIGHT] >= 0.99 * (up[Verdict.RIGHT] + up[Verdict.REFUSED]) > 0
    assert down[Verdict.RIGHT] >= 0.85 * down.total() > 0


def subject_from(case):
    """With ONNX Runtime's outputs as the expected ones."""
    model, feeds = build_model([case])
    expected = list(run_onnxruntime(model, feeds).values())
    for info, value in zip(model.graph.output, expected, strict=True):
        info.type.CopyFrom(type_of(value))
    return Subject(model, feeds, expected, tolerance_by_peak)


def free_the_sizes(model: onnx.ModelProto):
    for info in (*model.graph.input[:1], *model.graph.output):
        for axis, dim in enumerate(info.type.tensor_type.shape.dim):
            dim.dim_param = f"{info.name}_{axis}"


def random_conversions(generator):
    """Yields a verdict and a description for each draw that ONNX Runtime runs."""
    rng = np.random.default_rng(zlib.crc32(generator.__name__.encode()))
    for case in draw(generator, DRAWS):
        target = int(rng.choice([*range(7, 14), *TARGETS]))
        constant, free = rng.random() < 0.7, rng.random() < 0.4
        try:
            subject = subject_from(case)
        except REFUSALS:
            continue
        if constant:
            subject = subject.with_constant_operands()
        if free:
            free_the_sizes(subject.model)
        if has_types(subject.model, target):
            verdict, message = subject.judge(CONVERT, target)
            yield verdict, f"{verdict} at opset {target}, {constant=}, {free=}: {message}\n{case}"


def test_random_nodes_at_random_opsets():
    results = [result for generator in GENERATORS for result in random_conversions(generator)]
    faults = [description for verdict, description in results if verdict in FAULTS]
    assert not faults, "\n".join(faults)
    verdicts = Counter(verdict for verdict, _ in results)
    assert verdicts[Verdict.RIGHT] > 0.9 * len(results), verdicts


@needs_shared
@pytest.mark.parametrize("entry", corpus_models(), ids=lambda entry: entry.name)
def test_real_models(entry):
    for outcome in convert_corpus_model(entry, CORPUS_TARGETS, CONVERT):
        if (entry.name, outcome.message) == ("swift_f0", INVALID_ORIGINAL):  # its STFT has a signal of rank 2
            continue
        assert outcome.verdict == Verdict.RIGHT, outcome
