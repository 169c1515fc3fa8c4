"""A replacement for `onnx.version_converter`."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ._arguments import is_proto
from .errors import Error
from .pipelines import convert

if TYPE_CHECKING:
    from onnx import ModelProto

__all__ = ["ConvertError", "convert_version"]

ConvertError = Error
"""Catches every refusal. So does RuntimeError, which onnx raises for most."""


def convert_version(model: ModelProto, target_version: int) -> ModelProto:
    """Return a verified copy of the model at another opset, from 7 up. See `nnferry.convert`."""
    if not is_proto(model):
        raise TypeError(f"model must be an onnx.ModelProto, not {type(model).__name__}; see nnferry.convert")
    if not isinstance(target_version, int):
        raise TypeError(f"target_version must be an int, not {type(target_version).__name__}")
    return convert(model, opset=target_version)
