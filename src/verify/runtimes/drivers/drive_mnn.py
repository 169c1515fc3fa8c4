"""MNN's converter, and its Module interface on the CPU. real_runtime.py describes a driver."""

import os
from typing import Any, Dict, Iterator, List

import _tools  # the converter itself; the script around it sends usage reports
import MNN
import numpy as np

VERSION: str = MNN.version()


def as_variable(array: Any) -> Any:
    """MNN has no 64-bit types, and keeps bools as int32."""
    if array.dtype == np.uint8:
        dtype = MNN.expr.uint8
    elif array.dtype.kind == "f":
        array, dtype = array.astype(np.float32), MNN.expr.float
    else:
        array, dtype = array.astype(np.int32), MNN.expr.int
    return MNN.expr.const(np.ascontiguousarray(array), list(array.shape), MNN.expr.NCHW, dtype)


def as_array(variable: Any) -> Any:
    if variable.data_format == MNN.expr.NC4HW4:
        variable = MNN.expr.convert(variable, MNN.expr.NCHW)
    if 0 in variable.shape:
        return np.zeros(variable.shape, np.float32)
    return np.array(variable.read()).reshape(variable.shape)


def run(path: str, samples: List[Dict[str, Any]], output_names: List[str]) -> Iterator[List[Any]]:
    _tools.mnnconvert(["mnnconvert", "-f", "ONNX", "--modelFile", path, "--MNNModel", "model.mnn"])
    if not os.path.exists("model.mnn"):
        raise RuntimeError("the converter wrote nothing")
    module = MNN.nn.load_module_from_file("model.mnn", list(samples[0]), output_names)
    for sample in samples:
        outputs = module.forward([as_variable(array) for array in sample.values()])
        if not outputs:
            raise RuntimeError("the run gave no outputs")
        yield [as_array(output) for output in outputs]
