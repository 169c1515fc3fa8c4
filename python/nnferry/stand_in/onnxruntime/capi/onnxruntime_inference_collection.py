"""A session that raises ONNX Runtime's exceptions."""

from collections.abc import Mapping, Sequence
from typing import Any

import nnferry
from nnferry.ort_values import IOBinding, OrtValue

from . import onnxruntime_pybind11_state as state

__all__ = ["IOBinding", "InferenceSession", "OrtValue"]


# Which of these ONNX Runtime raises depends on the operator, so a handler for any of them must catch ours.
class _NodeFailure(state.Fail, state.InvalidArgument, state.RuntimeException):
    pass


class _UnknownOperator(state.Fail, state.InvalidGraph, state.NotImplemented):
    pass


class _InvalidModel(state.Fail, state.InvalidGraph):
    pass


def _translated(
    error: nnferry.Error, at_node: type[nnferry.Error], otherwise: type[nnferry.Error]
) -> Exception:
    if isinstance(error, nnferry.MissingFileError):
        return state.NoSuchFile(error.filename)
    kind = (
        _UnknownOperator
        if isinstance(error, nnferry.UnsupportedError)
        else at_node
        if error.op
        else otherwise
    )
    return kind(*error.problems, message=str(error))


class InferenceSession(nnferry.InferenceSession):
    """As `nnferry.InferenceSession`."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        try:
            super().__init__(*arguments, **keywords)
        except nnferry.Error as error:
            raise _translated(error, _InvalidModel, state.InvalidProtobuf) from None

    def run(
        self,
        output_names: Sequence[str] | None,
        input_feed: Mapping[str, Any],
        run_options: nnferry.RunOptions | None = None,
    ) -> list[Any]:
        try:
            return super().run(output_names, input_feed, run_options)
        except nnferry.Error as error:
            was_stopped = run_options is not None and run_options.terminate
            raise _translated(
                error, _NodeFailure, state.Fail if was_stopped else state.InvalidArgument
            ) from None
