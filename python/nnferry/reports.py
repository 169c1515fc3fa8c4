"""What a call checked and found."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from .errors import Problem


@dataclass(frozen=True)
class OutputError:
    """How far one output is from the original's, over all samples. None where it was not compared."""

    name: str
    type: str
    agrees: bool | None = None
    largest_error: float | None = None
    peak: float | None = None
    """The largest absolute value of the original."""
    relative_error: float | None = None
    """The error as `tolerance` measures it."""

    def __str__(self) -> str:
        if self.agrees is None:
            return f"output {self.name!r} was not compared"
        verdict = "agrees" if self.agrees else "DIFFERS"
        figures = f"largest error {self.largest_error:.2g}, largest value {self.peak:.4g}"
        return f"output {self.name!r} {verdict}: {figures}"


@dataclass(frozen=True)
class Finding:
    """One thing that verification found, with its code and its remedy."""

    kind: Literal["checked", "not_verified", "notes"]
    """The list of the report in which it appears."""
    problem: Problem


@dataclass(frozen=True)
class Report:
    """What was and was not verified. It is true only if the verdict is "passed"."""

    verdict: Literal["passed", "failed", "not verified"] = "not verified"
    checked: tuple[str, ...] = ()
    not_verified: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    outputs: tuple[OutputError, ...] = ()
    first_difference: Problem | None = None
    """The first node at which the models of `diff` differ."""
    findings: tuple[Finding, ...] = ()

    def __bool__(self) -> bool:
        return self.verdict == "passed"

    def __str__(self) -> str:
        lines = [f"note: {note}" for note in self.notes] + [str(output) for output in self.outputs]
        if self.first_difference:
            lines.append(f"first difference: {self.first_difference}")
        lines += [f"checked: {line}" for line in self.checked]
        lines += [f"not verified: {line}" for line in self.not_verified]
        return "\n".join([*lines, f"verdict: {self.verdict}"])


@dataclass(frozen=True)
class Cost:
    """The size of a model. Subgraphs count once each."""

    nodes: int
    parameters: int
    parameter_bytes: int
    multiply_adds: int | str
    """For one run; a formula if dimensions are dynamic."""
    operators: dict[str, int] = field(hash=False)


@dataclass(frozen=True, kw_only=True)
class SimplifyReport(Report):
    """The report of `simplify`."""

    before: Cost
    after: Cost
    passes: tuple[str, ...]
    """Those that changed something."""

    def __str__(self) -> str:
        return f"nodes: {self.before.nodes} before, {self.after.nodes} after\n{super().__str__()}"


@dataclass(frozen=True, kw_only=True)
class InferReport(Report):
    """The report of `infer_shapes`, which changes no node and so runs nothing."""

    values: int
    resolved: int
    """The values with a known type, and each size as a number or a formula."""

    def __str__(self) -> str:
        return f"{self.resolved} of {self.values} values fully resolved\n{super().__str__()}"


class BeforeAndAfter(NamedTuple):
    """A figure of the original, and the same of the result."""

    before: float
    after: float


@dataclass(frozen=True)
class Fidelity:
    """How closely one output follows the original's. The figures of other measures are None."""

    output: str
    measure: Literal["classes", "embedding", "values", "largest"]
    error: float
    """What `tolerance` limits."""
    tolerance: float
    answers: int | None = None
    agreeing_answers: int | None = None
    expected_agreement: float | None = None
    """On new samples, estimated from how far the scores moved."""
    mean_cosine: float | None = None
    worst_cosine: float | None = None
    worst_channel: int | None = None


@dataclass(frozen=True)
class QuantizedLayer:
    """What became of one layer."""

    node: str
    op: str
    precision: Literal["int8", "int4", "float32"]
    reason: str | None
    """Why it has more bits than were asked for."""
    error_share: float | None
    """The error that quantizing only this layer causes, as a share of the tolerance. The squares add up.

    It is measured only with `report`, or if layers must stay in float.
    """
    bytes: BeforeAndAfter
    milliseconds: BeforeAndAfter


@dataclass(frozen=True, kw_only=True)
class QuantizeReport(Report):
    """The report of `quantize`."""

    target: str | None
    scheme: str
    calibration_samples: int
    held_out_samples: int
    fidelity: tuple[Fidelity, ...]
    """On the held-out samples."""
    bytes: BeforeAndAfter
    """Of all weights."""
    milliseconds: BeforeAndAfter
    """Of one sample in nnferry's engine, on one thread."""
    layers: tuple[QuantizedLayer, ...] = field(repr=False)
    """In the order in which they run."""

    @property
    def slower(self) -> bool:
        """Whether the result runs slower than the original."""
        return any(finding.problem.code == "slower" for finding in self.findings)

    def __str__(self) -> str:
        kept = Counter((layer.precision, layer.reason) for layer in self.layers if layer.reason)
        lines = [
            f"scheme: {self.scheme}",
            f"samples: {self.calibration_samples} for calibration, {self.held_out_samples} held out",
            f"bytes of weights: {self.bytes.before:,} before, {self.bytes.after:,} after",
            f"time: {self.milliseconds.before:.3g} ms before, {self.milliseconds.after:.3g} ms after",
        ]
        for (precision, reason), count in kept.most_common():
            lines.append(f"left in {precision}: {count} of {len(self.layers)} layers: {reason}")
        return "\n".join([*lines, super().__str__()])


@dataclass(frozen=True)
class CompiledVariant:
    """A compiled model for one choice of its sizes."""

    sizes: dict[str, int]
    inputs: dict[str, str]
    """The type of each, such as "float[1,3,224,224]", in the order in which the library takes them."""
    outputs: dict[str, str]
    milliseconds: float | None
    """Of a run on one thread, if the library was run."""


@dataclass(frozen=True, kw_only=True)
class CompileReport(Report):
    """The report of `compile`."""

    name: str
    files: tuple[str, ...]
    """In the output folder."""
    cpu: str
    instructions: str
    """Those that the processor must have."""
    precision: Literal["f32", "bf16"]
    code_bytes: int | None
    """None if only sources were written."""
    weight_bytes: int
    prepared_bytes: int
    """Of weights that the library transforms, once in each process."""
    arena_bytes: int
    """Of an instance with one thread."""
    variants: tuple[CompiledVariant, ...]

    def __str__(self) -> str:
        lines = [f"files: {', '.join(self.files)}", f"processor: {self.cpu}, with {self.instructions}"]
        sizes = {"code": self.code_bytes, "weights": self.weight_bytes, "arena": self.arena_bytes}
        lines += [f"bytes of {part}: {size:,}" for part, size in sizes.items() if size is not None]
        for variant in self.variants:
            if variant.milliseconds is not None:
                choice = "".join(f", {name}={size}" for name, size in variant.sizes.items())
                lines.append(f"time{choice}: {variant.milliseconds:.3g} ms")
        return "\n".join([*lines, super().__str__()])


@dataclass(frozen=True)
class CheckReport:
    """The report of `check`. It is true if the model is valid."""

    violations: tuple[Problem, ...]
    unchecked_operators: tuple[str, ...]
    """Those whose shapes nnferry cannot infer."""
    notes: tuple[str, ...]

    @property
    def valid(self) -> bool:
        """Whether no violation of the ONNX standard was found."""
        return not self.violations

    def __bool__(self) -> bool:
        return self.valid

    def __str__(self) -> str:
        lines = [f"note: {note}" for note in self.notes]
        lines += [f"violation: {violation}" for violation in self.violations]
        lines += [f"not checked: the shapes at {op!r}" for op in self.unchecked_operators]
        return "\n".join([*lines, "valid" if self.valid else "not valid"])


@dataclass(frozen=True)
class Target:
    """A runtime's profile."""

    name: str
    runtime: str
    version: str
    probed: bool
    """Whether it was measured in the real runtime."""
    json: str = field(repr=False)
    """The whole profile, as a file holds it."""
    notes: tuple[str, ...] = ()
    """That it stands in for a newer version, or the failures of a probe that it cannot express."""
