"""Converts the arguments of the Python functions to the forms that the native library takes."""

from __future__ import annotations

import operator
import os
import sys
import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, SupportsIndex, TypeAlias, TypeGuard

from . import _native
from .errors import BadInputError, MissingFileError, Problem, UnsupportedError
from .model import Model, encoded_path

if TYPE_CHECKING:
    from numpy.typing import DTypeLike
    from onnx import ModelProto

    from ._edits import Edits

Path: TypeAlias = str | os.PathLike[str]
NativeModel: TypeAlias = Path | bytes | bytearray | memoryview | Model
ModelLike: TypeAlias = "NativeModel | ModelProto"
Names: TypeAlias = str | Iterable[str]
Shape: TypeAlias = str | Sequence[SupportsIndex | str | None]
Shapes: TypeAlias = Shape | Mapping[str, Shape]
DTypes: TypeAlias = "DTypeLike | Mapping[str, DTypeLike]"
Inputs: TypeAlias = Path | Mapping[str, Any] | Iterable[Mapping[str, Any]]
Channels: TypeAlias = float | Sequence[float]
NativeSamples: TypeAlias = bytes | list[dict[str, Any]]


class Pictures(NamedTuple):
    """The keywords that say how pictures become an input, as the library reads them."""

    resize: str
    mean: list[float]
    std: list[float]
    pixel_max: float | None
    bgr: bool


class RewriteOptions(NamedTuple):
    """The keywords of `convert`, as the library reads them."""

    edits: Edits
    verify: bool
    strict: bool
    inputs: NativeSamples
    pictures: Pictures
    expect: NativeSamples
    python: bytes
    tolerance: float | None
    output: bytes = b""
    start: Sequence[str] = ()
    end: Sequence[str] = ()
    opset: int | None = None
    without: Sequence[str] = ()
    simplify: bool = False
    skip: Sequence[str] = ()
    max_growth: int | None = None
    keep_defaults: bool = False
    float16: bool = False
    target: bytes = b""


def is_proto(model: object) -> TypeGuard[ModelProto]:
    # onnx is not imported here: a caller who has a ModelProto has imported it already.
    return isinstance(model, getattr(sys.modules.get("onnx"), "ModelProto", ()))


def existing_path(path: Path | None) -> bytes:
    if path is None:
        return b""
    encoded = encoded_path(path)
    if not os.path.exists(encoded):
        raise MissingFileError(os.fsdecode(path))
    return encoded


def output_path(path: Path | None) -> bytes:
    return b"" if path is None else encoded_path(path)


def names(given: Names) -> list[str]:
    return [given] if isinstance(given, str) else list(given)


def samples(given: Inputs | None, keyword: str = "inputs") -> NativeSamples:
    if given is None or isinstance(given, str | os.PathLike):
        return existing_path(given)
    each = [given] if isinstance(given, Mapping) or not isinstance(given, Iterable) else list(given)
    if not all(isinstance(sample, Mapping) for sample in each):
        kinds = "a dict from names to arrays, a list of those, or a path"
        raise TypeError(f"{keyword} is {kinds}; got {type(given).__name__}")
    if not each:
        raise BadInputError(f"{keyword} holds no sample")
    return [dict(sample) for sample in each]


def _channel_values(given: Channels | None, keyword: str) -> list[float]:
    if given is None:
        return []
    if isinstance(given, str | bytes):
        raise TypeError(f"{keyword} is a number or three numbers; got {type(given).__name__}")
    import numpy

    values = numpy.asarray(given, dtype=float).ravel()
    if values.size == 0:
        raise BadInputError(Problem(f"`{keyword}` is empty", "give one number or three"))
    return [float(value) for value in values]


def pictures(
    resize: str | int | None, mean: Channels | None, std: Channels | None, pixel_max: float | None, bgr: bool
) -> Pictures:
    return Pictures(
        resize="" if resize is None else str(resize),
        mean=_channel_values(mean, "mean"),
        std=_channel_values(std, "std"),
        pixel_max=None if pixel_max is None else float(pixel_max),
        bgr=bool(bgr),
    )


def target_name(target: Path | None) -> bytes:
    if target == "":
        raise BadInputError(Problem("`target` is empty", "`nnferry.targets()` lists the names"))
    return b"" if target is None else encoded_path(target)


def checked_opset(opset: SupportsIndex) -> int:
    version = operator.index(opset)
    if not _native.OLDEST_OPSET <= version <= _native.NEWEST_OPSET:
        remedy = f"choose one from {_native.OLDEST_OPSET} to {_native.NEWEST_OPSET}"
        raise BadInputError(Problem(f"cannot write opset {version}", remedy))
    return version


def _serialized(proto: ModelProto) -> bytes:
    from google.protobuf.message import EncodeError

    try:
        return bytes(proto.SerializeToString())
    except (EncodeError, ValueError) as error:
        remedy = "write it with onnx.save(..., save_as_external_data=True) and pass the path"
        raise UnsupportedError(Problem("protobuf cannot pass on a ModelProto past 2 GiB", remedy)) from error


def _shape_text(shape: Shape) -> str:
    if isinstance(shape, str):
        return shape
    sizes = (size if size is None or isinstance(size, str) else operator.index(size) for size in shape)
    return ",".join(map(str, sizes))


def _dtype_text(dtype: DTypeLike) -> str:
    if isinstance(dtype, str):
        return dtype
    import numpy

    return numpy.dtype(dtype).name


def spelled(choices: Any, spell: Callable[[Any], str]) -> list[str]:
    """The choices in the syntax of the command line: NAME=VALUE, or only the value."""
    if isinstance(choices, Mapping):
        return [f"{name}={spell(choice)}" for name, choice in choices.items()]
    return [] if choices is None else [spell(choices)]


def source(
    model: ModelLike,
    params: Path | None = None,
    shapes: Shapes | None = None,
    dtypes: DTypes | None = None,
    outputs: Names = (),
    max_memory: int = 0,
) -> _native.Source:
    path = b""
    contents: _native.Model | bytes | None = None
    if isinstance(model, Model):
        contents = model._native
    elif isinstance(model, str | os.PathLike):
        path = existing_path(model)
    elif isinstance(model, bytes | bytearray | memoryview):
        contents = bytes(model)
    elif is_proto(model):
        contents = _serialized(model)
    else:
        kinds = "a path, bytes, a nnferry.Model or an onnx.ModelProto"
        raise TypeError(f"a model is {kinds}; got {type(model).__name__}")
    if contents == b"":
        raise BadInputError("the model is empty")
    choices = spelled(shapes, _shape_text), spelled(dtypes, _dtype_text), names(outputs)
    return _native.Source(path, contents, existing_path(params), *choices, operator.index(max_memory))


def warn(warning: Warning) -> None:
    """Attributes the warning to the first caller outside the package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        level, frame = level + 1, frame.f_back
    warnings.warn(warning, stacklevel=level)


def in_bfloat16(precision: object) -> bool:
    if precision not in ("f32", "bf16"):
        raise BadInputError(Problem(f"`precision` is {precision!r}", "choose 'f32' or 'bf16'"))
    return precision == "bf16"
