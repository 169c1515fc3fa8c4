"""Carry a trained model to where it must run, and show that it still computes the same thing.

`convert`, `simplify`, `quantize`, `compile`, `infer_shapes`, `extract`, `check` and `diff` do what the
commands do, on a path, bytes, a `Model` or an `onnx.ModelProto`. `nnferry.mxnet`, `nnferry.version_converter`
and `nnferry.onnxsim` replace the modules of those names. `InferenceSession` runs a model as ONNX Runtime's
does.
"""

import importlib
from typing import TYPE_CHECKING

from ._native import __version__
from ._replacement import replace_onnxruntime
from .compilation import compile
from .errors import (
    ArgumentWarning,
    BadInputError,
    CheckFailedError,
    Error,
    MissingFileError,
    NotVerifiedError,
    NotVerifiedWarning,
    Problem,
    SlowerWarning,
    UnsupportedError,
)
from .model import Model, Port
from .pipelines import check, convert, diff, extract, infer_shapes, load, simplify, targets
from .quantization import quantize
from .reports import (
    BeforeAndAfter,
    CheckReport,
    CompiledVariant,
    CompileReport,
    Cost,
    Fidelity,
    Finding,
    InferReport,
    OutputError,
    QuantizedLayer,
    QuantizeReport,
    Report,
    SimplifyReport,
    Target,
)
from .session import (
    InferenceSession,
    ModelMetadata,
    NodeArg,
    get_available_providers,
    get_device,
    set_default_logger_severity,
    set_seed,
)
from .session_options import ExecutionMode, ExecutionOrder, GraphOptimizationLevel, RunOptions, SessionOptions

__all__ = [
    "ArgumentWarning",
    "BadInputError",
    "BeforeAndAfter",
    "CheckFailedError",
    "CheckReport",
    "CompileReport",
    "CompiledVariant",
    "Cost",
    "Error",
    "Fidelity",
    "Finding",
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "InferReport",
    "InferenceSession",
    "MissingFileError",
    "Model",
    "ModelMetadata",
    "NodeArg",
    "NotVerifiedError",
    "NotVerifiedWarning",
    "OutputError",
    "Port",
    "Problem",
    "QuantizeReport",
    "QuantizedLayer",
    "Report",
    "RunOptions",
    "SessionOptions",
    "SimplifyReport",
    "SlowerWarning",
    "Target",
    "UnsupportedError",
    "__version__",
    "check",
    "compile",
    "convert",
    "diff",
    "extract",
    "get_available_providers",
    "get_device",
    "infer_shapes",
    "load",
    "quantize",
    "replace_onnxruntime",
    "set_default_logger_severity",
    "set_seed",
    "simplify",
    "targets",
]

if TYPE_CHECKING:
    from . import backend as backend
    from . import mxnet as mxnet
    from . import onnxsim as onnxsim
    from . import version_converter as version_converter
    from .ort_values import IOBinding as IOBinding
    from .ort_values import OrtValue as OrtValue
else:

    def __getattr__(name: str) -> object:
        """Submodules that need NumPy or onnx are imported on first use."""
        if name in ("backend", "mxnet", "onnxsim", "version_converter"):
            return importlib.import_module(f".{name}", __name__)
        if name in ("IOBinding", "OrtValue"):
            return getattr(importlib.import_module(".ort_values", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
