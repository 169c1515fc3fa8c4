"""nnferry's stand-in for ONNX Runtime. See `nnferry.replace_onnxruntime`."""

import os
import pkgutil

from .capi.build_and_package_info import __version__ as __version__
from .capi.onnxruntime_inference_collection import *  # noqa: F403
from .capi.onnxruntime_pybind11_state import *  # noqa: F403

# The real package, if it is installed, supplies its tools: quantization, transformers and the like.
_FOLDER = os.path.dirname(__file__)
__path__ = [*pkgutil.extend_path([_FOLDER], __name__), os.path.join(_FOLDER, "fallbacks")]


def preload_dlls(*libraries: object, **options: object) -> None:
    """Has no effect, since nnferry needs no library of a GPU."""
