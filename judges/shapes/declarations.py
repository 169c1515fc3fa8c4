"""Checks the shapes that a model declares, with the onnx package and with real runs."""

import re

import judges.no_telemetry  # noqa: F401

import numpy as np
import onnx
import onnxruntime
from onnxruntime.capi import onnxruntime_pybind11_state as states

from judges.backend.data_sets import fed_inputs
from judges.program import nnferry
from judges.shapes.coverage import declared_types

REFUSALS = (
    states.Fail,
    states.InvalidArgument,
    states.InvalidGraph,
    states.NotImplemented,
    states.RuntimeException,
    RuntimeError,
)
FUNCTIONS = {"__builtins__": {}, "min": min, "max": max, "broadcast": lambda a, b: b if a == 1 else a}


def infer(model, folder):
    onnx.save(model, folder / "in.onnx")
    nnferry("infer", folder / "in.onnx", "-o", folder / "out.onnx")
    return onnx.load(folder / "out.onnx")


def checker_error(model):
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        return str(error)
    return None


def open_session(model):
    """None if ONNX Runtime refuses the model. Memory reuse is off, as it trusts the declared shapes."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.enable_mem_reuse = False
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    try:
        return onnxruntime.InferenceSession(
            model.SerializeToString(), options, providers=["CPUExecutionProvider"], enable_fallback=0
        )
    except REFUSALS:
        return None


def try_run(session, feeds):
    """The outputs by name, or None if ONNX Runtime refuses."""
    try:
        return dict(zip((info.name for info in session.get_outputs()), session.run(None, feeds), strict=True))
    except REFUSALS:
        return None


def exposed(model):
    """A copy in which every declared tensor of the main graph is an output."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    copy.graph.output.extend(info for info in model.graph.value_info if info.type.HasField("tensor_type"))
    return copy


def observe(model, feeds):
    """The model with each If replaced by the branch that these feeds take, and all its values in that run."""
    session = open_session(exposed(model))
    values = session and try_run(session, feeds)
    if not values or all(node.op_type != "If" for node in model.graph.node):
        return model, values
    flat = onnx.ModelProto()
    flat.CopyFrom(model)
    del flat.graph.node[:]
    for index, node in enumerate(model.graph.node):
        if node.op_type != "If":
            flat.graph.node.append(node)
            continue
        taken = "then_branch" if (feeds | values)[node.input[0]].item() else "else_branch"
        branch = onnx.helper.get_node_attr_value(node, taken)
        for inner in branch.node:
            flat.graph.node.append(inner)
            flat.graph.node[-1].name = inner.name and f"{index}/{inner.name}"
        flat.graph.initializer.extend(branch.initializer)
        flat.graph.value_info.extend([*branch.value_info, *branch.output])
        for info, name in zip(branch.output, node.output, strict=True):
            flat.graph.node.append(onnx.helper.make_node("Identity", [info.name], [name]))
    return observe(flat, feeds)


def symbols_of(model, feeds):
    return {
        dim.dim_param: size
        for info in fed_inputs(model)
        if info.type.HasField("tensor_type")
        for dim, size in zip(info.type.tensor_type.shape.dim, feeds[info.name].shape, strict=False)
        if dim.dim_param
    }


def other_feeds(model, feeds):
    """Candidates for a second size: all free sizes grown, then those that are equal, then each alone."""
    symbols = symbols_of(model, feeds)
    groups = [list(symbols)]
    groups += [[name for name in symbols if symbols[name] == size] for size in sorted(set(symbols.values()))]
    groups += [[name] for name in symbols]
    choices = [{name: 2 * symbols[name] + odd for name in group} for odd in (1, 0) for group in groups]
    for sizes in choices if symbols else []:
        grown = dict(feeds)
        for info in fed_inputs(model):
            if info.type.HasField("tensor_type"):
                old = feeds[info.name]
                dims = zip(info.type.tensor_type.shape.dim, old.shape, strict=False)
                grown[info.name] = np.resize(old, [sizes.get(dim.dim_param, size) for dim, size in dims])
        yield grown


def size_of(dim, symbols):
    """The declared size for these values of the symbols, or None if it is unknown."""
    if dim.HasField("dim_value"):
        return dim.dim_value
    if dim.dim_param in symbols or re.fullmatch(r"[\w.]*", dim.dim_param):
        return symbols.get(dim.dim_param)
    plain = re.sub(
        r"'([^']*)'|[A-Za-z_][\w.]*",
        lambda word: str(symbols.get(word[1] or word[0], word[0])),
        dim.dim_param,
    )
    return eval(plain, FUNCTIONS)


def _holds(declared, value, symbols):
    if declared.HasField("optional_type"):
        return value is None or _holds(declared.optional_type.elem_type, value, symbols)
    if declared.HasField("sequence_type"):
        return all(_holds(declared.sequence_type.elem_type, item, symbols) for item in value)
    tensor = declared.tensor_type
    if not tensor.HasField("shape"):
        return True
    sizes = [size_of(dim, symbols) for dim in tensor.shape.dim]
    return len(sizes) == value.ndim and all(
        size in (None, real) for size, real in zip(sizes, value.shape, strict=True)
    )


def false_declarations(model, feeds, values):
    """Lists the wrong shapes. ONNX Runtime has checked the element types by loading the model."""
    types, symbols = declared_types(model.graph), symbols_of(model, feeds)
    return [
        f"{name} is declared {onnx.helper.printable_type(types[name])} "
        f"{[dim.dim_param or dim.dim_value for dim in types[name].tensor_type.shape.dim]}, "
        f"but is {getattr(value, 'shape', 'otherwise')} at {symbols}"
        for name, value in values.items()
        if not _holds(types[name], value, symbols)
    ]
