"""The commands of nnferry as functions."""

from __future__ import annotations

import functools
import operator
from collections.abc import Callable, Mapping
from typing import Any, Concatenate, ParamSpec, cast, overload

from . import _native
from ._arguments import (
    Channels,
    DTypes,
    Inputs,
    ModelLike,
    Names,
    Path,
    RewriteOptions,
    Shapes,
    checked_opset,
    names,
    output_path,
    pictures,
    samples,
    source,
    target_name,
    warn,
)
from ._edits import FrozenValue, Layouts, Normalizations, edits
from ._protos import Rewriter, proto_for_proto
from ._verdicts import require_passed, warn_of_gaps
from .errors import BadInputError, NotVerifiedWarning, Problem
from .model import Model
from .reports import CheckReport, Report, Target

_Options = ParamSpec("_Options")


def _result(native: _native.Model, report: Report) -> Model:
    warn_of_gaps(report)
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
        params: MXNet weights; by default the latest epoch next to the graph.
        shapes: Input shapes, such as `{"data": ("batch", 3, 224, 224)}`, or one shape for the only input.
            A name or None makes that dimension dynamic.
        dtypes: Element types of MXNet inputs, by name or for the only input; by default float32.
        outputs: Inner layers at which the model ends.
    """
    if isinstance(model, Model) and params is None and shapes is None and dtypes is None and not outputs:
        return model
    return _result(*_native.load(source(model, params, shapes, dtypes, outputs)))


def _rewrite(
    model: ModelLike,
    output: Path | None = None,
    *,
    target: Path | None = None,
    start: Names = (),
    end: Names = (),
    opset: int | None = None,
    without: Names = (),
    simplify: bool = False,
    skip: Names = (),
    max_growth: int | None = None,
    keep_defaults: bool = False,
    float16: bool = False,
    layouts: Layouts | None = None,
    normalize: Normalizations | None = None,
    freeze: Mapping[str, FrozenValue] | None = None,
    rename: Mapping[str, str] | None = None,
    int32: bool = False,
    dequantize: bool = False,
    ir_version: int | None = None,
    external_data: bool | str | None = None,
    inputs: Inputs | None = None,
    resize: str | int | None = None,
    mean: Channels | None = None,
    std: Channels | None = None,
    pixel_max: float | None = None,
    bgr: bool = False,
    expect: Inputs | None = None,
    python: Path | None = None,
    tolerance: float | None = None,
    strict: bool = False,
    verify: bool = True,
    params: Path | None = None,
    shapes: Shapes | None = None,
    dtypes: DTypes | None = None,
    outputs: Names = (),
    max_memory: int = 0,
) -> Model:
    """`convert`, `simplify` and `extract` take the same keywords.

    Returns a `Model` with its `report`, or a ModelProto for a ModelProto. What could not be verified is a
    NotVerifiedWarning. `model`, `params`, `shapes`, `dtypes` and `outputs` are as for `load`, but `shapes`
    may also free or change fixed sizes, and `dtypes` changes the type of any input or output.

    Args:
        output: A file to write as well: .onnx, .onnxtxt, or -symbol.json for an MXNet checkpoint, in which
            case the result is the ONNX model that it was made from.
        target: Simplify and rewrite for this runtime: a name from `targets()`, or a profile's file.
        start: The values that become inputs, as --from; by default the model's inputs.
        end: The values that become outputs, as --to; by default the model's outputs.
        opset: By default 17 for a checkpoint, else the model's own.
        without: Operators to decompose, or whole domains such as "com.microsoft".
        simplify: Fold constants and fuse layers. The report is then a `SimplifyReport`.
        skip: Simplify without these passes.
        max_growth: Simplify, adding at most this many bytes per folded constant; by default 1 MiB.
        keep_defaults: When simplifying, weights that are also inputs stay inputs.
        float16: Compute in float16 where that is safe.
        layouts: "nhwc" or "nchw", the new layout of inputs and outputs by name, or of the only input.
        normalize: The mean and the deviation that the model shall apply to an input, each one number or one
            for each channel: `{"image": ([124, 116, 104], 58)}`, or one pair for the only input.
        freeze: Inputs that become constants: numbers, arrays or paths of .npy files, by name.
        rename: New names of inputs and outputs, by their old ones.
        int32: Use int32 for int64, wherever ONNX allows.
        dequantize: Compute a quantized model in float, and report the error.
        ir_version: The IR version to write.
        external_data: Whether the weights go into a file beside `output`; by default they stay as they were.
        inputs: Real samples to verify with: arrays by name, a list of such dicts, or a path as for --inputs.
        resize: How pictures among `inputs` get the input's size: "stretch", which is the default, "crop",
            "pad", or the size of the shorter side before cropping.
        mean: What to subtract from their pixels: one number, or one for each channel.
        std: What to divide them by after that.
        pixel_max: The value of white before `mean` and `std`: 1 or 255.
        bgr: Give pictures as blue, green, red.
        expect: The outputs that were recorded for those samples, in the same forms.
        python: A Python that has the real runtime: the target's, or MXNet for a checkpoint.
        tolerance: The largest relative error allowed in an output, such as 0.01 for 1%.
        strict: Raise NotVerifiedError in place of the warning.
        verify: False runs nothing.
        max_memory: The memory budget for runs, in bytes; by default the process's limit.

    Raises:
        UnsupportedError: The target cannot express the model.
        CheckFailedError: The result differs from the original. Nothing is written.
        BadInputError: The model or an argument is wrong.
    """
    given = source(model, params, shapes, dtypes, outputs, max_memory)
    options = RewriteOptions(
        output=output_path(output),
        start=names(start),
        end=names(end),
        opset=None if opset is None else checked_opset(opset),
        without=names(without),
        simplify=bool(simplify),
        skip=names(skip),
        max_growth=None if max_growth is None else operator.index(max_growth),
        keep_defaults=bool(keep_defaults),
        float16=bool(float16),
        edits=edits(layouts, normalize, freeze, rename, int32, dequantize, ir_version, external_data),
        target=target_name(target),
        verify=bool(verify),
        strict=bool(strict),
        inputs=samples(inputs),
        pictures=pictures(resize, mean, std, pixel_max, bgr),
        expect=samples(expect, "expect"),
        python=output_path(python),
        tolerance=None if tolerance is None else float(tolerance),
    )
    native, report = _native.rewrite(given, options)
    if strict:
        require_passed(report)
    return _result(native, report)


def _command(
    rewrite: Callable[Concatenate[ModelLike, _Options], Model],
    name: str,
    summary: str,
    choose: Callable[[dict[str, Any]], dict[str, Any]] = dict,
) -> Rewriter[_Options]:
    """The pipeline under a command's name. `choose` turns a caller's keywords into the pipeline's."""

    @functools.wraps(rewrite)
    def command(model: ModelLike, /, *args: _Options.args, **kwargs: _Options.kwargs) -> Model:
        return cast("Callable[..., Model]", rewrite)(model, *args, **choose(kwargs))

    command.__name__ = command.__qualname__ = name
    command.__doc__ = f"{summary}\n\n    {rewrite.__doc__}"
    return proto_for_proto(command)


def _with_a_cut(keywords: dict[str, Any]) -> dict[str, Any]:
    cut = {side: names(keywords.get(side, ())) for side in ("start", "end")}
    if not any(cut.values()):
        raise BadInputError(Problem("nothing to cut at", "name a value with `start` or `end`"))
    return keywords | cut


convert = _command(
    _rewrite, "convert", "Translate a checkpoint, or move a model to another opset, and verify the result."
)
simplify = _command(
    _rewrite,
    "simplify",
    "Make a model smaller, and verify the result.",
    lambda keywords: keywords | {"simplify": True},
)
extract = _command(
    _rewrite,
    "extract",
    "Extract the subgraph between named values, and verify it against the original's intermediate values.",
    _with_a_cut,
)


@proto_for_proto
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


def check(
    model: ModelLike,
    *,
    target: Path | None = None,
    params: Path | None = None,
    shapes: Shapes | None = None,
    dtypes: DTypes | None = None,
    outputs: Names = (),
    max_memory: int = 0,
) -> CheckReport:
    """List every violation of the ONNX standard. The report is false if there is one; nothing is raised.

    With a `target`, what that runtime does not take is a violation too, with the code "not-legal". The
    arguments are as for `convert`.
    """
    report = _native.check(source(model, params, shapes, dtypes, outputs, max_memory), target_name(target))
    if report.unchecked_operators:
        warn(NotVerifiedWarning(f"not verified: the shapes at {list(report.unchecked_operators)}"))
    return report


@overload
def targets() -> tuple[Target, ...]: ...
@overload
def targets(target: Path) -> Target: ...
@overload
def targets(*, probe: str, python: Path, output: Path | None = None, operators: Names = ()) -> Target: ...
def targets(
    target: Path | None = None,
    *,
    probe: str | None = None,
    python: Path | None = None,
    output: Path | None = None,
    operators: Names = (),
) -> tuple[Target, ...] | Target:
    """The profiles that come with nnferry, the one that a name or a file stands for, or a newly measured one.

    Args:
        probe: Measure this runtime, such as "opencv", by running small models in it.
        python: A Python that has that runtime.
        output: A file to write the measured profile to.
        operators: Probe only these, and allow all others.
    """
    if probe is not None and target is None:
        return _native.probe(probe, output_path(python), output_path(output), names(operators))[0]
    if probe is not None:
        raise BadInputError(Problem("`target` and `probe` exclude each other"))
    if python is not None or output is not None or operators:
        raise BadInputError(Problem("`python`, `output` and `operators` need `probe`"))
    found = _native.targets(target_name(target))
    return found if target is None else found[0]


def diff(
    model: ModelLike,
    other: ModelLike,
    *,
    inputs: Inputs | None = None,
    resize: str | int | None = None,
    mean: Channels | None = None,
    std: Channels | None = None,
    pixel_max: float | None = None,
    bgr: bool = False,
    params: Path | None = None,
    other_params: Path | None = None,
    python: Path | None = None,
    tolerance: float | None = None,
    shapes: Shapes | None = None,
    dtypes: DTypes | None = None,
    outputs: Names = (),
    max_memory: int = 0,
) -> Report:
    """Run two models, and report each output's error and the first node at which they differ.

    The report is true only if it passed; a difference raises nothing. `inputs` is as for `convert`, named as
    in `model`. The other arguments are as for `convert` too: `params` belongs to `model`, `other_params` to
    `other`, and `shapes`, `dtypes` and `outputs` apply to both.
    """
    first = source(model, params, shapes, dtypes, outputs, max_memory)
    limit = None if tolerance is None else float(tolerance)
    given = samples(inputs), pictures(resize, mean, std, pixel_max, bgr)
    report = _native.diff(first, source(other, other_params), *given, limit, output_path(python))
    warn_of_gaps(report)
    return report
