"""ncnn in float32, after its converter pnnx. real_runtime.py describes a driver."""

import importlib.util
import os
import re
import subprocess
from typing import Any, Dict, Iterator, List

import ncnn
import numpy as np

VERSION: str = ncnn.__version__
NO_BATCH = 233  # as ncnn spells it


def find_pnnx() -> str:
    """Its package is not imported, since that needs PyTorch and the program does not."""
    package = importlib.util.find_spec("pnnx")
    if package is None or package.origin is None:
        raise ImportError("No module named 'pnnx'")
    return os.path.join(os.path.dirname(package.origin), "pnnx")


PNNX = find_pnnx()


def convert(path: str, sample: Dict[str, Any]) -> None:
    files = [f"in{position}.npy" for position in range(len(sample))]
    for file, array in zip(files, sample.values()):
        np.save(file, array)
    status = subprocess.call([PNNX, os.path.basename(path), "input=" + ",".join(files), "fp16=0"])
    if status < 0:
        raise ChildProcessError(f"pnnx ended with signal {-status}")
    if status > 0 or not os.path.exists("model_ncnn.py"):
        raise RuntimeError("pnnx cannot convert it")


def batch_axis(blob: str) -> int:
    """The axis that pnnx took for the batch. Only its example script tells."""
    with open("model_ncnn.py") as example:
        found = re.search(blob + r"\.numpy\(.*batch_index=(\d+)", example.read())
    return int(found.group(1)) if found else NO_BATCH


def as_matrix(array: Any, blob: str) -> Any:
    array = np.ascontiguousarray(array, np.float32 if array.dtype.kind in "fb" else np.int32)
    return ncnn.Mat(array, batch_index=batch_axis(blob)).clone()


def load() -> Any:
    net = ncnn.Net()
    for option in ("fp16_packed", "fp16_storage", "fp16_arithmetic", "bf16_storage", "vulkan_compute"):
        setattr(net.opt, "use_" + option, False)
    if net.load_param("model.ncnn.param") or net.load_model("model.ncnn.bin"):
        raise RuntimeError("ncnn does not load what pnnx wrote")
    return net


def extract(extractor: Any, blob: str) -> Any:
    status, matrix = extractor.extract(blob)
    if status != 0:
        raise RuntimeError(f"the run ended with status {status}")
    return np.array(matrix.numpy(batch_index=batch_axis(blob)))


def run(path: str, samples: List[Dict[str, Any]], output_names: List[str]) -> Iterator[List[Any]]:
    shapes = None
    for sample in samples:
        if shapes != [array.shape for array in sample.values()]:  # pnnx converts for given shapes
            shapes = [array.shape for array in sample.values()]
            convert(path, sample)
            net = load()
        matrices = [as_matrix(array, f"in{position}") for position, array in enumerate(sample.values())]
        with net.create_extractor() as extractor:
            for position, matrix in enumerate(matrices):
                extractor.input(f"in{position}", matrix)
            outputs = [extract(extractor, f"out{position}") for position in range(len(output_names))]
        yield outputs
