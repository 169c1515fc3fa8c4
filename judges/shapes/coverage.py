"""The models on which shape inference is measured, and how much of them it resolves."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx

from judges.backend.data_sets import fed_inputs, read_values
from judges.backend.suite import SuiteCase
from judges.models.corpus import CorpusModel

SUITE_FORMS = ("as given", "operands constant", "first input symbolic")


@dataclass(frozen=True)
class Trial:
    form: str
    model: onnx.ModelProto
    feeds: dict[str, Any]
    outputs: dict[str, Any]  # where they are recorded


@dataclass
class Share:
    resolved: int = 0
    total: int = 0

    def add(self, verdicts: list[bool]) -> None:
        self.resolved += sum(verdicts)
        self.total += len(verdicts)

    @property
    def percent(self) -> float:
        return 100 * self.resolved / self.total


def graphs_of(graph: onnx.GraphProto) -> Iterator[onnx.GraphProto]:
    yield graph
    for node in graph.node:
        for attribute in node.attribute:
            if attribute.HasField("g"):
                yield from graphs_of(attribute.g)


def declared_types(graph: onnx.GraphProto) -> dict[str, onnx.TypeProto]:
    return {info.name: info.type for info in [*graph.value_info, *graph.output]}


def suite_trials(case: SuiteCase) -> list[Trial]:
    """One trial for each of SUITE_FORMS. Each form adds its change to the one before."""
    given = _without_shapes(case.model())
    inputs, outputs, folder = fed_inputs(given), given.graph.output, case.data_sets()[0]
    feeds = dict(zip((info.name for info in inputs), read_values(folder, "input", inputs), strict=True))
    results = dict(zip((info.name for info in outputs), read_values(folder, "output", outputs), strict=True))

    constant = _copy(given)
    for info in inputs[1:]:
        if info.type.HasField("tensor_type"):
            constant.graph.initializer.append(onnx.numpy_helper.from_array(feeds[info.name], info.name))
            if constant.ir_version >= 4:
                constant.graph.input.remove(info)
    rest = {info.name: feeds[info.name] for info in fed_inputs(constant)}

    symbolic = _copy(constant)
    for info in fed_inputs(symbolic)[:1]:
        for axis, dim in enumerate(info.type.tensor_type.shape.dim):
            dim.dim_param = f"d{axis}"
    forms = zip(SUITE_FORMS, (given, constant, symbolic), (feeds, rest, rest), strict=True)
    return [Trial(form, model, fed, results) for form, model, fed in forms]


def corpus_trials(entry: CorpusModel) -> list[Trial]:
    """With the inputs fixed, and as declared if that leaves a size free."""
    declared, feeds = _without_shapes(onnx.load(entry.path)), entry.feeds()
    fixed = _copy(declared)
    for info in fed_inputs(fixed):
        for dim, size in zip(info.type.tensor_type.shape.dim, feeds[info.name].shape, strict=False):
            dim.dim_value = size
    trials = [Trial("fixed inputs", fixed, feeds, {})]
    if fixed.graph.input != declared.graph.input:
        trials.append(Trial("symbolic inputs", declared, feeds, {}))
    return trials


def resolved_output_sizes(inferred: onnx.ModelProto, trial: Trial) -> list[bool]:
    """For each real axis of each tensor output, whether its size was inferred."""
    verdicts = []
    for info in inferred.graph.output:
        if info.type.HasField("tensor_type"):
            dims = [_is_resolved(dim) for dim in info.type.tensor_type.shape.dim]
            rank = np.ndim(trial.outputs[info.name])
            verdicts += dims if len(dims) == rank else [False] * rank
    return verdicts


def resolved_values(inferred: onnx.ModelProto) -> list[bool]:
    """For each node output, in subgraphs too, whether its type and shape were inferred."""
    verdicts = []
    for graph in graphs_of(inferred.graph):
        types = declared_types(graph)
        names = [name for node in graph.node for name in node.output if name]
        verdicts += [name in types and _is_complete(types[name]) for name in names]
    return verdicts


def _is_resolved(dim: onnx.TensorShapeProto.Dimension) -> bool:
    if dim.HasField("dim_value"):
        return bool(dim.dim_value >= 0)
    return dim.dim_param not in ("", "?") and not dim.dim_param.startswith("unk__")  # onnx's own unknowns


def _is_complete(declared: onnx.TypeProto) -> bool:
    match declared.WhichOneof("value"):
        case "tensor_type":
            tensor = declared.tensor_type
            return tensor.HasField("shape") and all(map(_is_resolved, tensor.shape.dim))
        case "sequence_type":
            return _is_complete(declared.sequence_type.elem_type)
        case "optional_type":
            return _is_complete(declared.optional_type.elem_type)
    return bool(declared.HasField("map_type"))


def _copy(model: onnx.ModelProto) -> onnx.ModelProto:
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    return copy


def _without_shapes(model: onnx.ModelProto) -> onnx.ModelProto:
    """Also renames input dimensions whose names look like onnx's placeholders for unknown sizes."""
    for graph in graphs_of(model.graph):
        del graph.value_info[:]
        for info in graph.output:
            if info.type.HasField("tensor_type"):
                info.type.tensor_type.ClearField("shape")
    for info in model.graph.input:
        for dim in info.type.tensor_type.shape.dim:
            if dim.dim_param.startswith("unk__"):
                dim.dim_param = dim.dim_param.replace("unk__", "free_")
    return model
