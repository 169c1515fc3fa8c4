"""Options, exceptions and the functions of the whole process."""

import nnferry as _nnferry
from nnferry import ExecutionMode as ExecutionMode
from nnferry import ExecutionOrder as ExecutionOrder
from nnferry import GraphOptimizationLevel as GraphOptimizationLevel
from nnferry import ModelMetadata as ModelMetadata
from nnferry import NodeArg as NodeArg
from nnferry import RunOptions as RunOptions
from nnferry import SessionOptions as SessionOptions
from nnferry import get_available_providers as get_available_providers
from nnferry import get_device as get_device
from nnferry import set_default_logger_severity as set_default_logger_severity
from nnferry import set_seed as set_seed

from . import build_and_package_info as _package

_OTHER_PROVIDERS = (
    *("Tensorrt", "CUDA", "MIGraphX", "OpenVINO", "Dnnl", "VitisAI", "QNN", "Nnapi", "VSINPU"),
    *("Js", "CoreML", "Dml", "Rknpu", "WebNN", "WebGpu", "Xnnpack", "CANN", "Azure"),
)


class Fail(_nnferry.Error):
    """A failure of no other kind."""


class InvalidArgument(_nnferry.BadInputError):
    """An input or an option is wrong."""


class InvalidGraph(_nnferry.BadInputError):
    """A node of the model is wrong."""


class InvalidProtobuf(_nnferry.BadInputError):
    """The file is no ONNX model."""


class NoSuchFile(_nnferry.MissingFileError):
    """The model's file is missing."""


class NotImplemented(_nnferry.UnsupportedError):
    """An operator or a type is not supported."""


class RuntimeException(_nnferry.Error):
    """A node failed in a run."""


class EngineError(_nnferry.Error):
    """Never raised."""


class EPFail(_nnferry.Error):
    """Never raised."""


class ModelLoaded(_nnferry.Error):
    """Never raised."""


class NoModel(_nnferry.Error):
    """Never raised."""


class NotFound(_nnferry.Error):
    """Never raised."""


def get_all_providers() -> list[str]:
    """The names that ONNX Runtime knows. Only the last is available."""
    return [f"{name}ExecutionProvider" for name in _OTHER_PROVIDERS] + get_available_providers()


def get_version_string() -> str:
    return _package.__version__


def get_build_info() -> str:
    return f"nnferry {_nnferry.__version__}, in place of ONNX Runtime {_package.__version__}"


def has_collective_ops() -> bool:
    return False


def disable_telemetry_events() -> None:
    """Has no effect, since nnferry sends nothing."""


def enable_telemetry_events() -> None:
    """Has no effect, since nnferry sends nothing."""


def set_default_logger_verbosity(level: int) -> None:
    """Has no effect, since nnferry keeps no log."""
