"""ONNX Runtime on the CPU, with its default optimizations. real_runtime.py describes a driver."""

from typing import Any, Dict, Iterator, List

import onnxruntime

VERSION: str = onnxruntime.__version__
onnxruntime.disable_telemetry_events()


def run(path: str, samples: List[Dict[str, Any]], output_names: List[str]) -> Iterator[List[Any]]:
    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    for sample in samples:
        yield session.run(output_names, sample)
