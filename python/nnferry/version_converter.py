"""A replacement for `onnx.version_converter`."""

from __future__ import annotations

import copy
from typing import TYPE_CHECKING

from ._arguments import is_proto
from .errors import BadInputError, Error, Problem
from .pipelines import convert

if TYPE_CHECKING:
    from onnx import ModelProto, TensorProto

__all__ = ["ConvertError", "convert_version"]

_LAST_IR_VERSION_THAT_LISTS_WEIGHTS = 3
_MOST_AXES = 64

ConvertError = Error
"""Catches every refusal. So does RuntimeError, which onnx raises for most."""


def convert_version(model: ModelProto, target_version: int) -> ModelProto:
    """Return a verified copy of the model at another opset, from 7 up. See `nnferry.convert`.

    Weights whose external data was not loaded stay references, and generated ones take their place in
    verification.
    """
    if not is_proto(model):
        raise TypeError(f"model must be an onnx.ModelProto, not {type(model).__name__}; see nnferry.convert")
    if not isinstance(target_version, int):
        raise TypeError(f"target_version must be an int, not {type(target_version).__name__}")
    if any(map(_is_absent, model.graph.initializer)):
        return _convert_without_weights(model, target_version)
    return convert(model, opset=target_version)


def _is_absent(tensor: TensorProto) -> bool:
    return bool(tensor.data_location == tensor.EXTERNAL)


def _convert_without_weights(model: ModelProto, opset: int) -> ModelProto:
    """The absent weights are inputs meanwhile."""
    from onnx import helper

    graph_only = copy.deepcopy(model)
    graph = graph_only.graph
    for tensor in filter(_is_absent, model.graph.initializer):
        if tensor.data_type == tensor.INT64 and len(tensor.dims) <= 1 and sum(tensor.dims) <= _MOST_AXES:
            problem = f"{tensor.name!r} may hold axes or a shape, and its external data was not loaded"
            raise BadInputError(Problem(problem, "load it with onnx.load_external_data_for_model"))
    weights = [tensor for tensor in model.graph.initializer if _is_absent(tensor)]
    del graph.initializer[:]
    graph.initializer.extend(tensor for tensor in model.graph.initializer if not _is_absent(tensor))
    listed = {port.name for port in graph.input}
    added = {tensor.name: tensor for tensor in weights if tensor.name not in listed}
    graph.input.extend(
        helper.make_tensor_value_info(name, each.data_type, each.dims) for name, each in added.items()
    )

    result = convert(graph_only, opset=opset)
    result.graph.initializer.extend(weights)
    if result.ir_version > _LAST_IR_VERSION_THAT_LISTS_WEIGHTS:
        inputs = [port for port in result.graph.input if port.name not in added]
        del result.graph.input[:]
        result.graph.input.extend(inputs)
    return result
