"""Rockchip's toolkit and its simulator of the RK3588, in float16. real_runtime.py describes a driver."""

from importlib import metadata
from typing import Any, Dict, Iterator, List

from rknn.api import RKNN

VERSION: str = metadata.version("rknn-toolkit2")


def require(status: int, step: str) -> None:
    if status != 0:
        raise RuntimeError(step + " failed")


def run(path: str, samples: List[Dict[str, Any]], output_names: List[str]) -> Iterator[List[Any]]:
    toolkit = RKNN(verbose=False)
    toolkit.config(target_platform="rk3588")
    require(toolkit.load_onnx(model=path), "load_onnx")
    require(toolkit.build(do_quantization=False), "build")
    require(toolkit.init_runtime(), "init_runtime")  # without a target, this is the simulator
    for sample in samples:
        outputs = toolkit.inference(inputs=list(sample.values()), data_format=["nchw"] * len(sample))
        if outputs is None:
            raise RuntimeError("inference failed")
        yield outputs
