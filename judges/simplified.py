"""Judges a simplified model by onnx.checker and ONNX Runtime, and counts its nodes."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt
import onnx

from judges.compare import assert_close
from judges.models.corpus import CorpusModel
from judges.runtime import run_onnxruntime

Feeds = dict[str, npt.NDArray[Any]]


def count_operators(path: Path) -> Counter[str]:
    """In all subgraphs, and once in each function's body. A Constant is a stored value, so it is left out."""

    def count(nodes: Iterable[onnx.NodeProto]) -> Counter[str]:
        counts = Counter[str]()
        for node in nodes:
            if node.op_type != "Constant":
                counts[node.op_type] += 1
            for attribute in node.attribute:
                for graph in [attribute.g, *attribute.graphs]:
                    counts += count(graph.node)
        return counts

    model = onnx.load(path, load_external_data=False)
    return sum((count(function.node) for function in model.functions), count(model.graph.node))


def corpus_feeds(model: CorpusModel) -> Feeds:
    """The recipe gives candy_coreml a black image, whose rounding errors it amplifies, so it gets pixels."""
    feeds = model.feeds()
    return {name: 255 * values for name, values in feeds.items()} if model.name == "candy_coreml" else feeds


def assert_same_output(actual: Any, expected: Any, what: str) -> None:
    if isinstance(expected, list):  # ZipMap's maps
        assert [row.keys() for row in actual] == [row.keys() for row in expected], what
        actual, expected = (np.array([list(row.values()) for row in rows]) for rows in (actual, expected))
    if expected.dtype != np.float16:
        assert_close(actual, expected, what)
        return
    # Where float16 values are rounded depends on the nodes. This is the tolerance of --expect.
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), what
    np.testing.assert_allclose(actual, expected, 1e-2, 4e-3 * float(np.abs(expected).max()), err_msg=what)


def passes_checker(path: Path, full_check: bool) -> bool:
    try:
        onnx.checker.check_model(path, full_check)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError):
        return False
    return True


def assert_equivalent(original: Path, result: Path, feeds: Feeds) -> None:
    """The result passes the strictest check that the original passes, and gives the same outputs."""
    for full_check in (True, False):
        if passes_checker(original, full_check):
            onnx.checker.check_model(result, full_check)
            break
    expected, actual = run_onnxruntime(original, feeds), run_onnxruntime(result, feeds)
    assert list(actual) == list(expected), "the outputs have other names"
    for name, value in expected.items():
        assert_same_output(actual[name], value, name)
