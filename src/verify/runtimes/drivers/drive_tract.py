"""tract. real_runtime.py describes a driver."""

from typing import Any, Dict, Iterator, List

import numpy as np
import tract

VERSION: str = tract.version()


def run(path: str, samples: List[Dict[str, Any]], output_names: List[str]) -> Iterator[List[Any]]:
    model = tract.onnx().load(path).into_model()
    if hasattr(model, "into_optimized"):  # from 0.23 on, into_runnable optimizes
        model = model.into_optimized()
    runnable = model.into_runnable()
    for sample in samples:
        yield [np.array(output.to_numpy()) for output in runnable.run(list(sample.values()))]
