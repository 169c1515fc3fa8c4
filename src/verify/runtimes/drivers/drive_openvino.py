"""OpenVINO on the CPU. real_runtime.py describes a driver."""

from typing import Any, Dict, Iterator, List

import openvino

VERSION: str = openvino.__version__.split("-")[0]


def run(path: str, samples: List[Dict[str, Any]], output_names: List[str]) -> Iterator[List[Any]]:
    # Without the hint, it computes in bfloat16 on processors that have it.
    model = openvino.Core().compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    used = {name for port in model.inputs for name in port.get_names()}
    for sample in samples:
        # It drops inputs that nothing reads, and may rename one that is also an output.
        named = {name: array for name, array in sample.items() if name in used}
        results = model(named if len(named) == len(model.inputs) else list(sample.values()))
        yield [results[port] for port in model.outputs]
