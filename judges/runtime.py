"""Runs models in ONNX Runtime."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import judges.no_telemetry  # noqa: F401

import onnx
import onnxruntime

from judges.exact_products import with_exact_products

Values = dict[str, Any]


def onnxruntime_runner(model: Path | onnx.ModelProto) -> Callable[[Values], Values]:
    """A function from feeds to outputs, both by name. The graph is not optimized: each node runs as it is."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    model = with_exact_products(model)
    source = model if isinstance(model, Path) else model.SerializeToString()
    session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda feeds: dict(zip(names, session.run(None, feeds), strict=True))


def run_onnxruntime(model: Path | onnx.ModelProto, feeds: Values) -> Values:
    return onnxruntime_runner(model)(feeds)
