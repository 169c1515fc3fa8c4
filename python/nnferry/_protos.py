"""Makes a function that returns a Model return a ModelProto where it was given one."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, cast, overload

from ._arguments import ModelLike, NativeModel, is_proto
from .model import Model

if TYPE_CHECKING:
    from onnx import ModelProto

_Options = ParamSpec("_Options")


class _Proto(Protocol):
    """Stands for ModelProto, which would match any argument where onnx is not installed."""

    def SerializeToString(self) -> bytes: ...


class Rewriter(Protocol[_Options]):
    @overload
    def __call__(self, model: _Proto, *args: _Options.args, **kwargs: _Options.kwargs) -> ModelProto: ...
    @overload
    def __call__(self, model: NativeModel, *args: _Options.args, **kwargs: _Options.kwargs) -> Model: ...


def proto_for_proto(rewrite: Callable[Concatenate[ModelLike, _Options], Model]) -> Rewriter[_Options]:
    @functools.wraps(rewrite)
    def call(model: ModelLike, *args: Any, **kwargs: Any) -> Model | ModelProto:
        result = rewrite(model, *args, **kwargs)
        return result.to_proto() if is_proto(model) else result

    return cast("Rewriter[_Options]", call)
