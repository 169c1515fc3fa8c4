"""What onnx.checker and ONNX Runtime say of a model that was converted to another opset."""

import functools
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper
from onnx.reference import ReferenceEvaluator

from judges.runtime import run_onnxruntime

Feeds = dict[str, Any]
Tolerance = Callable[[Any], tuple[float, float]]  # the relative and the absolute one for an expected array

# The element types that ONNX Runtime's Python binding accepts.
NUMPY_TYPES = range(TensorProto.FLOAT, TensorProto.BFLOAT16)


@functools.cache
def _worker() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1)


def isolated(function: Callable[..., Any], *arguments: Any) -> Any:
    """Calls it in another process. Any failure, a crash included, is a RuntimeError."""
    try:
        return _worker().submit(_with_plain_errors, function, *arguments).result()
    except BrokenProcessPool:
        _worker.cache_clear()
        raise RuntimeError("crashed") from None


def _with_plain_errors(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        with warnings.catch_warnings(action="ignore"):
            return function(*arguments)
    except Exception as error:  # the judges raise many types, and not all can be pickled
        raise RuntimeError(str(error) or type(error).__name__) from None


def violation(model: onnx.ModelProto) -> str | None:
    try:
        isolated(onnx.checker.check_model, model, True)
    except RuntimeError as error:
        return str(error)
    return None


def onnxruntime_outputs(model: onnx.ModelProto, feeds: Feeds) -> list[Any]:
    """Inputs of types that NumPy lacks are stored in the model, and such outputs come as floats."""
    graph, feeds = model.graph, dict(feeds)
    for info in [info for info in graph.input if _numpy_lacks_type(info) and info.name in feeds]:
        graph.initializer.append(numpy_helper.from_array(feeds.pop(info.name), info.name))
        graph.input.remove(info)
    for info in filter(_numpy_lacks_type, graph.output):
        graph.node.append(
            helper.make_node("Cast", [info.name], [f"{info.name} as float"], to=TensorProto.FLOAT)
        )
        info.name, info.type.tensor_type.elem_type = graph.node[-1].output[0], TensorProto.FLOAT
    return list(run_onnxruntime(model, feeds).values())


def reference_outputs(model: onnx.ModelProto, feeds: Feeds) -> list[Any]:
    return list(ReferenceEvaluator(model).run(None, feeds))


def _numpy_lacks_type(info: onnx.ValueInfoProto) -> bool:
    return info.type.HasField("tensor_type") and info.type.tensor_type.elem_type not in NUMPY_TYPES


def fixed_tolerance(rtol: float, atol: float) -> Tolerance:
    """As in onnx's backend runner."""
    return lambda expected: (max(rtol, 2**-6) if expected.dtype.name == "bfloat16" else rtol, atol)


def tolerance_by_peak(expected: Any) -> tuple[float, float]:
    """As for `nnferry run --expect`."""
    of_value, of_peak = (1e-2, 4e-3) if expected.dtype == np.float16 else (1e-3, 1e-4)
    return of_value, of_peak * _peak(expected)


def within_rounding(expected: Any) -> tuple[float, float]:
    """A few float32 rounding errors of the peak. Near zero, some backend cases ask for less."""
    return 0, 1e-6 * _peak(expected)


def _peak(values: Any) -> float:
    return float(np.abs(values[np.isfinite(values)]).max(initial=0))


def difference(actual: Any, expected: Any, tolerance: Tolerance) -> str | None:
    """Describes how they differ, or returns None. Element types are left to onnx.checker."""
    if actual is None or expected is None:
        return None if actual is expected else "an optional differs"
    if isinstance(expected, list):
        if len(actual) != len(expected):
            return f"{len(actual)} values for {len(expected)}"
        differences = (difference(*pair, tolerance) for pair in zip(actual, expected, strict=True))
        return next(filter(None, differences), None)
    if isinstance(expected, dict):
        return difference([actual.get(key) for key in expected], list(expected.values()), tolerance)
    actual, expected = np.asarray(actual), np.asarray(expected)
    if actual.shape != expected.shape:
        return f"shape {actual.shape} for {expected.shape}"
    if expected.dtype.kind in "biuOU":
        return None if np.array_equal(actual, expected) else "values differ"
    rtol, atol = tolerance(expected)
    actual, expected = actual.astype(np.complex128), expected.astype(np.complex128)
    with np.errstate(invalid="ignore"):
        close = np.isclose(actual, expected, rtol, atol, equal_nan=True)
        return None if close.all() else f"values differ by {np.abs(actual - expected)[~close].max():.2g}"
