"""A replacement for `mxnet.onnx`, also known as mx2onnx. It does not import MXNet."""

from __future__ import annotations

import json
import os
import re
import sys
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike

from . import _native
from ._arguments import Shape, existing_path
from .errors import BadInputError, Problem
from .model import Model, encoded_path
from .pipelines import convert, infer_shapes

__all__ = ["export_model", "get_operator_support"]

_Weights = Mapping[str, Any]


class _Symbol(Protocol):
    def tojson(self) -> str: ...


class _Graph(NamedTuple):
    variables: list[str]  # without the last node's label, which takes no shape in mx2onnx
    labels: set[str]
    head_nodes: list[int]


def export_model(
    sym: str | os.PathLike[str] | _Symbol,
    params: str | os.PathLike[str] | _Weights | Sequence[_Weights],
    in_shapes: Sequence[Sequence[int]] | None = None,
    in_types: DTypeLike | list[DTypeLike] = np.float32,
    onnx_file_path: str | os.PathLike[str] = "model.onnx",
    verbose: bool = False,
    dynamic: bool = False,
    dynamic_input_shapes: Sequence[Shape] | None = None,
    run_shape_inference: bool = False,
    input_type: DTypeLike | list[DTypeLike] | None = None,
    input_shape: Sequence[Sequence[int]] | None = None,
    large_model: bool = False,
) -> str | os.PathLike[str]:
    """Write an MXNet model as ONNX at opset 17, and return `onnx_file_path`.

    Inputs and outputs have the names and order that mx2onnx gives them, but no label is an input. The
    original is not run in MXNet, so this warns with a NotVerifiedWarning.

    Args:
        sym: A -symbol.json file, or a Symbol.
        params: A .params file, a dict of NDArrays, or the list `[arg_params, aux_params]`.
        in_shapes: A shape for each input, in the order of `list_inputs()`. None takes what the graph implies.
        in_types: One element type for all inputs, or a list.
        onnx_file_path: The file to write.
        verbose: Print the report on stderr.
        dynamic: Leave sizes free: all of them, or as `dynamic_input_shapes` says.
        dynamic_input_shapes: Like `in_shapes`, with None or a name for each dynamic dimension.
        run_shape_inference: Declare the shapes of inner values too.
        input_type: Another name for `in_types`.
        input_shape: Another name for `in_shapes`.
        large_model: Not needed: past 2 GiB, the weights always go to a data file beside the model.
    """
    in_shapes = in_shapes if input_shape is None else input_shape
    in_types = in_types if input_type is None else input_type
    shapes = _declared_shapes(in_shapes, dynamic, dynamic_input_shapes)
    with tempfile.TemporaryDirectory() as folder:
        symbol_path, params_path = _symbol_file(sym, Path(folder)), _params_file(params, Path(folder))
        graph = _read_graph(symbol_path)
        names = _input_names(graph, params_path, None if shapes is None else len(shapes))
        types = in_types if isinstance(in_types, list) else [in_types] * len(names)
        if len(types) < len(names):
            raise BadInputError(f"in_types has {len(types)} types, but the inputs are {names}")
        dtypes = {name: np.dtype(dtype) for name, dtype in zip(names, types, strict=False)}
        model = convert(
            symbol_path,
            params=params_path,
            shapes=dict(zip(names, shapes or (), strict=False)),
            # Keep the types that the graph states, unless the call gives shapes or a type other than float32.
            dtypes=None if shapes is None and in_types is np.float32 else dtypes,
        )
    if verbose:
        print(model.report, file=sys.stderr)
    model = _with_original_outputs(model, graph.head_nodes)
    if run_shape_inference:
        model = infer_shapes(model)
    if os.fsdecode(onnx_file_path).lower().endswith(".onnx"):
        model.save(onnx_file_path)
    else:
        model._native.save_binary(encoded_path(onnx_file_path))
    return onnx_file_path


def get_operator_support(opset_version: int | None = None) -> list[str]:
    """The MXNet operators that nnferry translates. The list is the same for every opset."""
    return sorted(_native.mxnet_operators())


def _declared_shapes(
    fixed: Sequence[Sequence[int]] | None, dynamic: bool, free: Sequence[Shape] | None
) -> Sequence[Shape] | None:
    if any(np.ndim(shape) != 1 for shape in fixed or ()):
        raise BadInputError(f"in_shapes is {fixed}; give a list of shapes, such as [(1, 3, 224, 224)]")
    if free is None:
        return [[None] * len(shape) for shape in fixed] if dynamic and fixed else fixed
    if not dynamic:
        raise BadInputError("dynamic_input_shapes needs dynamic=True")
    if fixed is not None and list(map(len, fixed)) != list(map(len, free)):
        raise BadInputError(f"dynamic_input_shapes {free} and in_shapes {fixed} differ in number or rank")
    return free


def _symbol_file(sym: str | os.PathLike[str] | _Symbol, folder: Path) -> Path:
    if isinstance(sym, str | os.PathLike):
        return Path(os.fsdecode(existing_path(sym)))
    if not hasattr(sym, "tojson"):
        raise BadInputError(f"sym is a path or a Symbol, not {type(sym).__name__}")
    path = folder / "model-symbol.json"
    path.write_text(sym.tojson(), encoding="utf-8")
    return path


def _params_file(params: str | os.PathLike[str] | _Weights | Sequence[_Weights], folder: Path) -> Path:
    if isinstance(params, str | os.PathLike):
        return Path(os.fsdecode(existing_path(params)))
    arrays: dict[str, Any] = {}
    for weights in [params] if isinstance(params, Mapping) else params:
        for name, array in weights.items():
            arrays["arg:" + _variable(name)] = array.asnumpy() if hasattr(array, "asnumpy") else array
    path = folder / "model.params"
    with path.open("wb") as file:
        np.savez(file, **arrays)  # which is the format of MXNet 2
    return path


def _variable(weight: str) -> str:
    return re.sub("^(arg|aux):", "", weight)


def _read_graph(path: Path) -> _Graph:
    try:
        graph = json.loads(path.read_bytes().decode("utf-8-sig", "surrogateescape"))
        nodes = graph["nodes"]
        variables = [node["name"] for node in nodes if node["op"] == "null"]
        targets = [node["inputs"][-1][0] for node in nodes if node["op"].endswith("Output")]
        return _Graph(
            variables=[name for name in dict.fromkeys(variables) if name != nodes[-1]["name"] + "_label"],
            labels={name for name in variables if "label" in name} | {nodes[i]["name"] for i in targets},
            head_nodes=[head[0] for head in graph["heads"]],
        )
    except (ValueError, LookupError, TypeError, AttributeError, OSError) as error:
        raise BadInputError(Problem(f"it is not an MXNet symbol file ({error})", where=str(path))) from error


def _input_names(graph: _Graph, params_path: Path, shape_count: int | None) -> list[str]:
    """The inputs that `in_shapes` refers to, in order. Labels need no shape, and extra shapes are unused."""
    weights = {_variable(name) for name in _native.weight_names(os.fsencode(params_path))}
    names = [name for name in graph.variables if name not in weights]
    if shape_count is None or shape_count < len(names):
        names = [name for name in names if name not in graph.labels]
    if shape_count is not None and shape_count < len(names):
        what = f"in_shapes has {shape_count} of the shapes for {names}"
        raise BadInputError(Problem(what, "give one for each input, and every weight in params"))
    return names


def _original_name(output: str) -> str:
    for suffix, number in (("_state_output", "1"), ("_statecell_output", "2")):
        if output.endswith(suffix):
            return output.removesuffix(suffix) + number
    return re.sub(r"_output(\d?)$", r"\1", output)


def _with_original_outputs(model: Model, head_nodes: list[int]) -> Model:
    """mx2onnx drops "_output" from the names, and sorts by node and then by name."""
    names = [_original_name(port.name) for port in model.outputs]
    order = sorted(enumerate(names), key=lambda output: (head_nodes[output[0]], output[1]))
    return Model(model._native.with_outputs(order), model.report)
