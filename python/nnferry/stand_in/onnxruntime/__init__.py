"""nnferry's stand-in for ONNX Runtime. See `nnferry.replace_onnxruntime`."""

import os
import pkgutil

from .capi.build_and_package_info import __version__ as __version__
from .capi.onnxruntime_inference_collection import *  # noqa: F403
from .capi.onnxruntime_pybind11_state import *  # noqa: F403

# The real package, if it is installed, supplies its tools: quantization, transformers and the like.
__path__ = [*pkgutil.extend_path(__path__, __name__), os.path.join(os.path.dirname(__file__), "fallbacks")]


def preload_dlls(*libraries: object, **options: object) -> None:
    """Has no effect, since nnferry needs no library of a GPU."""
