"""A model in memory."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from . import _native
from .errors import BadInputError
from .reports import Report

if TYPE_CHECKING:
    from onnx import ModelProto


@dataclass(frozen=True)
class Port:
    """An input or output, as the model declares it."""

    name: str
    type: str
    """As in ONNX text: "float[batch,3]", "seq(int64[?])"."""
    dtype: str | None
    """A tensor's element type as ONNX names it: "float", "double", "int64"."""
    shape: tuple[int | str | None, ...] | None
    """A dynamic dimension is its name, or None if it has none. The shape is None if the rank is unknown."""


class Model:
    """An ONNX model, made by `nnferry.load` or one of the rewriting functions. It never changes.

    Up to 2 GiB, it no longer depends on its files, and it pickles. Weights past that stay in their file,
    which must not be overwritten in place meanwhile.
    """

    report: Report
    """What the call that made this model verified, and its notes."""

    def __init__(self, native: _native.Model, report: Report) -> None:
        self._native = native
        self.report = report

    @property
    def inputs(self) -> tuple[Port, ...]:
        """The inputs that a run needs: those without a default."""
        return self._native.inputs()

    @property
    def outputs(self) -> tuple[Port, ...]:
        """The outputs, in order."""
        return self._native.outputs()

    @property
    def opsets(self) -> dict[str, int]:
        """The version of each imported domain; the standard one is ""."""
        return self._native.opsets()

    @property
    def opset(self) -> int | None:
        """The version of the standard domain, or None if the model does not import it."""
        return self.opsets.get("", self.opsets.get("ai.onnx"))

    def save(self, path: str | os.PathLike[str]) -> tuple[str, ...]:
        """Write an .onnx or .onnxtxt file, whole or not at all.

        Weights that were external, and those of a model past 2 GiB, go to a data file beside it. Returns
        notes, such as that file's name. For an MXNet checkpoint, use `nnferry.convert(model, output=...)`.
        """
        return self._native.save(encoded_path(path))

    def to_bytes(self) -> bytes:
        """The contents of an .onnx file with all weights inside. Raises UnsupportedError past 2 GiB."""
        return self._native.to_bytes()

    def to_proto(self) -> ModelProto:
        """The model as an `onnx.ModelProto`, which needs the onnx package."""
        from onnx import ModelProto

        proto: ModelProto = ModelProto.FromString(self.to_bytes())
        return proto

    def __repr__(self) -> str:
        inputs, outputs = (
            ", ".join(f"{port.name!r}: {port.type}" for port in ports)
            for ports in (self.inputs, self.outputs)
        )
        nodes = self._native.node_count()
        return f"<nnferry.Model ({inputs}) -> ({outputs}), opset {self.opset}, {nodes} nodes>"

    def __copy__(self) -> Model:
        return Model(self._native, self.report)

    def __deepcopy__(self, memo: object) -> Model:
        return self.__copy__()

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (self.to_bytes(), self.report, self._native.is_translation)


def _unpickle(contents: bytes, report: Report, is_translation: bool) -> Model:
    native, _ = _native.load(_native.Source(b"", contents, b"", [], [], [], 0))
    native.is_translation = is_translation
    return Model(native, report)


def encoded_path(path: str | os.PathLike[str]) -> bytes:
    """A file's name as the library takes it."""
    encoded = os.fsencode(path)
    if not encoded or b"\0" in encoded:
        raise BadInputError(f"{os.fsdecode(encoded)[:80]!r} is not a file name")
    return encoded
