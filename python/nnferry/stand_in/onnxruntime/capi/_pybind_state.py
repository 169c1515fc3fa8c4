"""Another name of onnxruntime_pybind11_state."""

import nnferry

from .onnxruntime_pybind11_state import *  # noqa: F403


def __getattr__(name: str) -> object:
    """ONNX Runtime's weight quantizers import native helpers, which fail only when they are called."""
    if not name.startswith("quantize_"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def refuse(*arguments: object) -> None:
        problem = nnferry.Problem(f"the stand-in has no {name}", "use nnferry.quantize with weights='int4'")
        raise nnferry.UnsupportedError(problem)

    return refuse
