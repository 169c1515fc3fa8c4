"""The commands of nnferry as functions."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Concatenate, ParamSpec, Protocol, cast, overload

from . import _native
from ._arguments import (
    DTypes,
    Inputs,
    ModelLike,
    Names,
    NativeModel,
    Path,
    Shapes,
    checked_opset,
    is_proto,
    names,
    output_path,
    samples,
    source,
    warn,
)
from .errors import NotVerifiedWarning
from .model import Model
from .reports import CheckReport, Report

if TYPE_CHECKING:
    from onnx import ModelProto

_Options = ParamSpec("_Options")


class _Proto(Protocol):
    """Stands for ModelProto, which would match any argument where onnx is not installed."""

    def SerializeToString(self) -> bytes: ...


class _Rewriter(Protocol[_Options]):
    @overload
    def __call__(self, model: _Proto, *args: _Options.args, **kwargs: _Options.kwargs) -> ModelProto: ...
    @overload
    def __call__(self, model: NativeModel, *args: _Options.args, **kwargs: _Options.kwargs) -> Model: ...


def _proto_for_proto(rewrite: Callable[Concatenate[ModelLike, _Options], Model]) -> _Rewriter[_Options]:
    @functools.wraps(rewrite)
    def call(model: ModelLike, *args: Any, **kwargs: Any) -> Model | ModelProto:
        result = rewrite(model, *args, **kwargs)
        return result.to_proto() if is_proto(model) else result

    return cast("_Rewriter[_Options]", call)


def _warn_of(doubts: tuple[str, ...]) -> None:
    if doubts:
        warn(NotVerifiedWarning("\n".join(f"not verified: {line}" for line in doubts)))


def _result(native: _native.Model, report: Report, doubts: tuple[str, ...]) -> Model:
    _warn_of(doubts)
    return Model(native, report)


def load(
    model: ModelLike,
    *,
    params: Path | None = None,
    shapes: Shapes | None = None,
    dtypes: DTypes | None = None,
    outputs: Names = (),
) -> Model:
    """Read a model. An MXNet checkpoint is translated to opset 17, with a NotVerifiedWarning.

    Args:
        model: A path, the contents of a file, a `Model` or an `onnx.ModelProto`. A path names an ONNX file,
            ONNX text, or an MXNet -symbol.json, its folder or its archive.
        params: MXNet weights; by default the last epoch beside the graph.
        shapes: Input shapes, such as `{"data": ("batch", 3, 224, 224)}`, or one shape for the only input.
            A name or None is a free size.
        dtypes: Element types of MXNet inputs, by name or for the only input; by default float32.
        outputs: Inner layers at which the model ends.
    """
    if isinstance(model, Model) and params is None and shapes is None and dtypes is None and not outputs:
        return model
    return _result(*_native.load(source(model, params, shapes, dtypes, outputs)))


@_proto_for_proto
def convert(
    model: ModelLike,
    output: Path | None = None,
    *,
    opset: int | None = None,
    without: Names = (),
    float16: bool = False,
    inputs: Inputs | None = None,
    verify: bool = True,
    params: Path | None = None,
    shapes: Shapes | None = None,
    dtypes: DTypes | None = None,
    outputs: Names = (),
    max_memory: int = 0,
) -> Model:
    """Translate a checkpoint, or move a model to another opset, and verify the result.

    Returns a `Model` with its `report`, or a ModelProto for a ModelProto. What could not be verified is a
    NotVerifiedWarning. `model`, `params`, `shapes`, `dtypes` and `outputs` are as for `load`, but `shapes`
    may also free or change fixed sizes.

    Args:
        output: A file to write as well: .onnx, .onnxtxt, or -symbol.json for an MXNet checkpoint, in which
            case the result is the ONNX model that it was made from.
        opset: By default 17 for a checkpoint, else the model's own.
        without: Operators to decompose, or whole domains such as "com.microsoft".
        float16: Compute in float16 where that is safe.
        inputs: A real sample to verify with: arrays by name, or an .npz, an .npy or a test-data folder.
        verify: False runs nothing.
        max_memory: The bytes that running may take; by default what the process may use.

    Raises:
        UnsupportedError: The target cannot express the model.
        CheckFailedError: The result differs from the original. Nothing is written.
        BadInputError: The model or an argument is wrong.
    """
    given = source(model, params, shapes, dtypes, outputs, max_memory)
    target = None if opset is None else checked_opset(opset)
    checks = samples(inputs), bool(verify), bool(float16)
    return _result(*_native.convert(given, output_path(output), target, names(without), *checks))


@_proto_for_proto
def simplify(
    model: ModelLike,
    output: Path | None = None,
    *,
    skip: Names = (),
    max_growth: int | None = None,
    keep_defaults: bool = False,
    float16: bool = False,
    inputs: Inputs | None = None,
    verify: bool = True,
    params: Path | None = None,
    shapes: Shapes | None = None,
    dtypes: DTypes | None = None,
    outputs: Names = (),
    max_memory: int = 0,
) -> Model:
    """Make a model smaller at its own opset, and verify the result.

    The other arguments, the result and the errors are as for `convert`; the report is a `SimplifyReport`.

    Args:
        skip: Passes to leave out.
        max_growth: The bytes that one fold may add; by default 1 MiB.
        keep_defaults: Weights that are also inputs stay inputs.
    """
    given = source(model, params, shapes, dtypes, outputs, max_memory)
    passes = names(skip), None if max_growth is None else operator.index(max_growth), bool(keep_defaults)
    checks = samples(inputs), bool(verify), bool(float16)
    return _result(*_native.simplify(given, output_path(output), *passes, *checks))


@_proto_for_proto
def infer_shapes(
    model: ModelLike,
    output: Path | None = None,
    *,
    params: Path | None = None,
    shapes: Shapes | None = None,
    dtypes: DTypes | None = None,
    outputs: Names = (),
    max_memory: int = 0,
) -> Model:
    """Declare the type and shape of every value. Fails if a node cannot succeed in any run.

    The arguments are as for `convert`. Returns a `Model` with an `InferReport`, or a ModelProto for a
    ModelProto.
    """
    given = source(model, params, shapes, dtypes, outputs, max_memory)
    return _result(*_native.infer_shapes(given, output_path(output)))


@_proto_for_proto
def extract(
    model: ModelLike,
    output: Path | None = None,
    *,
    start: Names = (),
    end: Names = (),
    inputs: Inputs | None = None,
    verify: bool = True,
    params: Path | None = None,
    shapes: Shapes | None = None,
    dtypes: DTypes | None = None,
    outputs: Names = (),
    max_memory: int = 0,
) -> Model:
    """Cut out the part between named values, and verify it on the inner values of the whole.

    The other arguments, the result and the errors are as for `convert`.

    Args:
        start: The values that become inputs, as --from; by default the model's inputs.
        end: The values that become outputs, as --to; by default the model's outputs.
        inputs: A real sample for the whole model.
    """
    given = source(model, params, shapes, dtypes, outputs, max_memory)
    cut = names(start), names(end)
    return _result(*_native.extract(given, output_path(output), *cut, samples(inputs), bool(verify)))


def check(
    model: ModelLike,
    *,
    params: Path | None = None,
    shapes: Shapes | None = None,
    dtypes: DTypes | None = None,
    outputs: Names = (),
    max_memory: int = 0,
) -> CheckReport:
    """List every violation of the ONNX standard. The report is false if there is one; nothing is raised.

    The arguments are as for `convert`.
    """
    report = _native.check(source(model, params, shapes, dtypes, outputs, max_memory))
    if report.unchecked_operators:
        warn(NotVerifiedWarning(f"not verified: the shapes at {list(report.unchecked_operators)}"))
    return report


def diff(
    model: ModelLike,
    other: ModelLike,
    *,
    inputs: Inputs | None = None,
    params: Path | None = None,
    other_params: Path | None = None,
    shapes: Shapes | None = None,
    dtypes: DTypes | None = None,
    outputs: Names = (),
    max_memory: int = 0,
) -> Report:
    """Run two models, and report each output's error and the first node at which they part.

    The report is true only if they agree; a difference raises nothing. `inputs` is as for `convert`, named as
    in `model`. So is the rest: `params` belongs to `model`, `other_params` to `other`, and
    `shapes`, `dtypes` and `outputs` apply to both.
    """
    first = source(model, params, shapes, dtypes, outputs, max_memory)
    report = _native.diff(first, source(other, other_params), samples(inputs))
    _warn_of(report.not_verified)
    return report
