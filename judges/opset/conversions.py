"""Converts models to other opsets, and classifies the results with onnx.checker and ONNX Runtime."""

import enum
import functools
import tempfile
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx

from judges.backend.data_sets import fed_inputs, read_values
from judges.backend.suite import SuiteCase
from judges.models.corpus import CorpusModel
from judges.opset.checks import (
    Feeds,
    Tolerance,
    difference,
    fixed_tolerance,
    isolated,
    onnxruntime_outputs,
    reference_outputs,
    tolerance_by_peak,
    violation,
    within_rounding,
)
from judges.program import run_program
from judges.shapes.coverage import graphs_of

TARGETS = (7, 9, 11, 13, 15, 17, 19, 21, 23, 27)
CORPUS_TARGETS = (11, 13, 17, 21)
INVALID_ORIGINAL = "the checker rejects the original too"
RANDOM = {
    "Bernoulli",
    "Multinomial",
    "RandomNormal",
    "RandomNormalLike",
    "RandomUniform",
    "RandomUniformLike",
}


class Verdict(enum.StrEnum):
    RIGHT = "right"
    REFUSED = "refused"
    INVALID = "invalid"
    WRONG = "wrong"
    ROUNDED = "off by rounding"
    # Valid, but ONNX Runtime cannot judge it.
    REFERENCE_AGREES = "only onnx.reference agrees"
    REFERENCE_DIFFERS = "onnx.reference differs"
    UNJUDGED = "no judge"


class Refusal(Exception):
    pass


Converter = Callable[[onnx.ModelProto, int], onnx.ModelProto]
Judgement = tuple[Verdict, str]


@dataclass(frozen=True)
class Outcome:
    case: str
    source: int
    target: int
    verdict: Verdict
    message: str


def convert_with_nnferry(program: Path, model: onnx.ModelProto, target: int) -> onnx.ModelProto:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        onnx.save(model, path)
        result = run_program([program, "convert", path, "-o", path, f"--opset={target}", "--no-verify"])
        if result.returncode == 3:
            raise Refusal(result.stderr)
        if result.returncode != 0:
            raise RuntimeError(f"exit status {result.returncode}: {result.stderr}")
        return onnx.load(path)


def convert_with_onnx(model: onnx.ModelProto, target: int) -> onnx.ModelProto:
    try:
        converted: onnx.ModelProto = isolated(onnx.version_converter.convert_version, model, target)
    except RuntimeError as error:
        raise Refusal(str(error)) from None
    return converted


def opset_of(model: onnx.ModelProto) -> int | None:
    return next((entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx")), None)


def nodes_of(model: onnx.ModelProto) -> list[onnx.NodeProto]:
    in_graphs = [node for graph in graphs_of(model.graph) for node in graph.node]
    return in_graphs + [node for function in model.functions for node in function.node]


@functools.cache
def _schemas_at(opset: int) -> dict[str, onnx.defs.OpSchema]:
    history = sorted(onnx.defs.get_all_schemas_with_history(), key=lambda schema: schema.since_version)
    return {
        schema.name: schema for schema in history if schema.domain == "" and schema.since_version <= opset
    }


@functools.cache
def _types_at(opset: int) -> set[str]:
    constraints = [entry for schema in _schemas_at(opset).values() for entry in schema.type_constraints]
    return {name for constraint in constraints for name in constraint.allowed_type_strs}


def _type_name(declared: onnx.TypeProto) -> str:
    match declared.WhichOneof("value"):
        case "sequence_type":
            return f"seq({_type_name(declared.sequence_type.elem_type)})"
        case "optional_type":
            return f"optional({_type_name(declared.optional_type.elem_type)})"
    return f"tensor({onnx.TensorProto.DataType.Name(declared.tensor_type.elem_type).lower()})"


def has_types(model: onnx.ModelProto, opset: int) -> bool:
    """Whether some operator of that opset takes each of the model's input and output types."""
    return {_type_name(info.type) for info in (*model.graph.input, *model.graph.output)} <= _types_at(opset)


class Subject:
    """A model with inputs and the outputs that they should give."""

    def __init__(self, model: onnx.ModelProto, feeds: Feeds, expected: list[Any], tolerance: Tolerance):
        self.model, self.feeds, self.expected, self.tolerance = model, feeds, expected, tolerance
        self._judged: dict[object, Judgement] = {}

    def with_constant_operands(self) -> "Subject":
        """Every tensor input but the first becomes an initializer."""
        model, feeds = onnx.ModelProto(), dict(self.feeds)
        model.CopyFrom(self.model)
        for info in fed_inputs(model)[1:]:
            if info.type.HasField("tensor_type"):
                model.graph.initializer.append(onnx.numpy_helper.from_array(feeds.pop(info.name), info.name))
                if model.ir_version >= 4:
                    model.graph.input.remove(info)
        return Subject(model, feeds, self.expected, self.tolerance)

    def judge(self, convert: Converter, target: int) -> Judgement:
        try:
            converted = convert(self.model, target)
        except Refusal as refusal:
            return Verdict.REFUSED, str(refusal)
        except RuntimeError as error:
            return Verdict.INVALID, str(error)
        if opset_of(converted) != target:
            return Verdict.INVALID, f"the result has opset {opset_of(converted)}"
        if message := violation(converted):
            if not violation(self.model):
                return Verdict.INVALID, message
            verdict, message = self._judge_outputs(converted)
            return (verdict, message) if verdict == Verdict.WRONG else (Verdict.UNJUDGED, INVALID_ORIGINAL)

        # The same nodes at the same versions need no second run.
        schemas = _schemas_at(target)
        versions = [
            schemas[node.op_type].since_version for node in nodes_of(converted) if node.op_type in schemas
        ]
        key = (*(part.SerializeToString() for part in (converted.graph, *converted.functions)), *versions)
        if key not in self._judged:
            self._judged[key] = self._judge_outputs(converted)
        return self._judged[key]

    def _judge_outputs(self, converted: onnx.ModelProto) -> Judgement:
        if self._is_random():
            return Verdict.UNJUDGED, "the case is random"
        try:
            actual = isolated(onnxruntime_outputs, converted, self.feeds)
        except RuntimeError as error:
            lacks_it = any(sign in str(error) for sign in ("NOT_IMPLEMENTED", "under development"))
            if lacks_it or self._on_onnxruntime is None:
                return self._ask_reference(converted, str(error))
            return Verdict.WRONG, str(error)
        message = difference(actual, self.expected, self.tolerance)
        if message is None:
            return Verdict.RIGHT, ""
        if self._on_onnxruntime and not difference(actual, self._on_onnxruntime, self.tolerance):
            return self._ask_reference(
                converted, "ONNX Runtime misses the stored outputs alike before and after"
            )
        is_rounding = not difference(actual, self.expected, within_rounding)
        return Verdict.ROUNDED if is_rounding else Verdict.WRONG, message

    def _ask_reference(self, converted: onnx.ModelProto, why: str) -> Judgement:
        try:
            actual = isolated(reference_outputs, converted, self.feeds)
        except RuntimeError:
            return Verdict.UNJUDGED, why
        if message := difference(actual, self.expected, self.tolerance):
            return Verdict.REFERENCE_DIFFERS, f"{message}; {why}"
        return Verdict.REFERENCE_AGREES, why

    @functools.cached_property
    def _on_onnxruntime(self) -> list[Any] | None:
        try:
            return list(isolated(onnxruntime_outputs, self.model, self.feeds))
        except RuntimeError:
            return None

    def _is_random(self) -> bool:
        drops = (
            self.model.graph.name.startswith("test_training_dropout") and "zero" not in self.model.graph.name
        )
        return drops or any(node.op_type in RANDOM for node in nodes_of(self.model))


def subject_of(case: SuiteCase) -> Subject:
    model, folder = case.model(), case.data_sets()[0]
    inputs = fed_inputs(model)
    feeds = dict(zip((info.name for info in inputs), read_values(folder, "input", inputs), strict=True))
    return Subject(
        model, feeds, read_values(folder, "output", model.graph.output), fixed_tolerance(**case.tolerances())
    )


def convert_case(case: SuiteCase, targets: Iterable[int], convert: Converter) -> Iterator[Outcome]:
    """Upgrades the case as it is, and downgrades it with constant operands."""
    given = subject_of(case)
    constant, source = given.with_constant_operands(), opset_of(given.model)
    for target in targets:
        if source is not None and target != source and has_types(given.model, target):
            subject = given if target > source else constant
            yield Outcome(case.name, source, target, *subject.judge(convert, target))


def convert_corpus_model(entry: CorpusModel, targets: Iterable[int], convert: Converter) -> Iterator[Outcome]:
    """Judged against ONNX Runtime's outputs for the original."""
    model, feeds = onnx.load(entry.path), entry.feeds()
    subject = Subject(model, feeds, isolated(onnxruntime_outputs, model, feeds), tolerance_by_peak)
    source = opset_of(model) or 0
    for target in targets:
        if target != source:
            yield Outcome(entry.name, source, target, *subject.judge(convert, target))
