"""The interface of `onnx.backend`. Unlike the rest of nnferry, this module needs the onnx package."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from onnx.backend import base

from ._arguments import ModelLike
from .errors import BadInputError, UnsupportedError
from .session import InferenceSession

__all__ = ["PreparedModel", "is_compatible", "prepare", "run", "run_model", "run_node", "supports_device"]


class PreparedModel(base.BackendRep):
    """What `prepare` returns."""

    def __init__(self, session: InferenceSession) -> None:
        self._session = session
        self._input_names = [port.name for port in session.get_inputs()]
        self._outputs = base.namedtupledict("Outputs", [port.name for port in session.get_outputs()])

    def run(self, inputs: Any, **kwargs: Any) -> tuple[Any, ...]:
        """Takes a dict, a list in the model's order, or the only input. Outputs go by position or name."""
        return self._outputs(*self._session.run(None, _by_name(self._input_names, inputs)))


def supports_device(device: str) -> bool:
    """True for "CPU" only."""
    return device.partition(":")[0] == "CPU"


def is_compatible(model: ModelLike, device: str = "CPU", **kwargs: Any) -> bool:
    """Whether nnferry has the device and every operator of the model. A broken model is an error."""
    try:
        prepare(model, device)
    except UnsupportedError:
        return False
    return True


def prepare(model: ModelLike, device: str = "CPU", **kwargs: Any) -> PreparedModel:
    """Compiles the model for repeated runs."""
    if not supports_device(device):
        raise UnsupportedError(f"nnferry cannot run on {device!r}; use 'CPU'")
    return PreparedModel(InferenceSession(model))


def run_model(model: ModelLike, inputs: Any, device: str = "CPU", **kwargs: Any) -> tuple[Any, ...]:
    """Compiles the model and runs it once."""
    return prepare(model, device).run(inputs)


run = run_model  # its name in onnxruntime.backend


def run_node(
    node: onnx.NodeProto, inputs: Any, device: str = "CPU", outputs_info: Any = None, **kwargs: Any
) -> tuple[Any, ...]:
    """Runs one node on tensors, or lists of them, at `opset_version` or else at its operator's newest."""
    given = _by_name([name for name in node.input if name], inputs)
    feeds = {name: value if _is_sequence(value) else np.asarray(value) for name, value in given.items()}
    graph = onnx.helper.make_graph(
        [node],
        node.op_type,
        [onnx.helper.make_value_info(name, _type_of(value)) for name, value in feeds.items()],
        [onnx.ValueInfoProto(name=name) for name in node.output if name],
    )
    if "opset_version" in kwargs:
        version = kwargs["opset_version"]
    elif onnx.defs.has(node.op_type, node.domain):
        version = onnx.defs.get_schema(node.op_type, node.domain).since_version
    else:
        version = 1
    model = onnx.helper.make_model(graph, opset_imports=[onnx.helper.make_opsetid(node.domain, version)])
    return run_model(model, feeds, device)


def _by_name(names: Sequence[str], inputs: Any) -> Mapping[str, Any]:
    if isinstance(inputs, Mapping):
        return inputs
    values = inputs if isinstance(inputs, list | tuple) else [inputs]
    if len(values) > len(names):
        raise BadInputError(f"{len(values)} inputs are given; the model takes {list(names)}")
    return dict(zip(names, values, strict=False))


def _is_sequence(value: Any) -> bool:
    return isinstance(value, list) and bool(value) and isinstance(value[0], np.ndarray)


def _type_of(value: Any) -> onnx.TypeProto:
    if _is_sequence(value):
        return onnx.helper.make_sequence_type_proto(_type_of(value[0]))
    return onnx.helper.make_tensor_type_proto(onnx.helper.np_dtype_to_tensor_dtype(value.dtype), None)
