"""The command `quantize` as a function."""

from __future__ import annotations

import operator
from typing import Literal

from . import _native
from ._arguments import (
    Channels,
    DTypes,
    ModelLike,
    Names,
    Path,
    Shapes,
    output_path,
    pictures,
    source,
    target_name,
    warn,
)
from ._calibration import CalibrationInputs, QuantizeOptions, calibration_samples
from ._protos import proto_for_proto
from ._verdicts import require_passed, warn_of_gaps
from .errors import SlowerWarning
from .model import Model


@proto_for_proto
def quantize(
    model: ModelLike,
    output: Path | None = None,
    *,
    inputs: CalibrationInputs,
    weights: Literal["int8", "int4"] | None = None,
    tolerance: float | None = None,
    measure: Literal["classes", "embedding", "values", "largest"] | None = None,
    target: Path | None = None,
    python: Path | None = None,
    report: Path | None = None,
    strict: bool = False,
    threads: int = 0,
    resize: str | int | None = None,
    mean: Channels | None = None,
    std: Channels | None = None,
    pixel_max: float | None = None,
    bgr: bool = False,
    params: Path | None = None,
    shapes: Shapes | None = None,
    dtypes: DTypes | None = None,
    outputs: Names = (),
    max_memory: int = 0,
) -> Model:
    """Compute in 8 or 4 bits, and leave layers in float until the error is within a tolerance.

    Returns a `Model` with a `QuantizeReport`, or a ModelProto for a ModelProto. A result that runs slower
    than the original causes a SlowerWarning. Arguments that are not listed here are as for `convert`.

    Args:
        output: An .onnx or .onnxtxt file to write as well.
        inputs: Real samples, about 100: a path as for --inputs, an array or a dict of arrays with many rows,
            or an iterable of those. A sequence with `__len__` and `__getitem__` is read as needed.
        weights: Quantize only the weights. By default, weights and activations get 8 bits.
        tolerance: The largest error allowed in an output, by its measure.
        measure: How all outputs are compared. By default each gets the measure that suits it.
        target: Use the scheme that this runtime wants.
        report: An HTML page to write, with each layer's error and time.
        threads: By default one per available core.

    Raises:
        CheckFailedError: The tolerance cannot be met. Nothing is written, and the remedy names one that can.
        BadInputError: The model or an argument is wrong, or the samples are too few.
    """
    given = source(model, params, shapes, dtypes, outputs, max_memory)
    options = QuantizeOptions(
        output=output_path(output),
        inputs=calibration_samples(inputs),
        pictures=pictures(resize, mean, std, pixel_max, bgr),
        weights="" if weights is None else str(weights),
        tolerance=None if tolerance is None else float(tolerance),
        measure="" if measure is None else str(measure),
        target=target_name(target),
        python=output_path(python),
        report=output_path(report),
        strict=bool(strict),
        threads=operator.index(threads),
    )
    native, found = _native.quantize(given, options)
    if strict:
        require_passed(found)
    warn_of_gaps(found)
    for finding in found.findings:
        if finding.problem.code == "slower":
            warn(SlowerWarning(str(finding.problem)))
    return Model(native, found)
