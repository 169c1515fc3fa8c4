"""The command `compile` as a function."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Mapping
from typing import Literal, NamedTuple, SupportsIndex, TypeAlias

from nnferry_command import PROGRAM

from . import _arguments, _native
from ._arguments import Channels, DTypes, Inputs, ModelLike, Names, Path, RewriteOptions, Shapes
from ._edits import FrozenValue, Layouts, Normalizations, edits
from ._verdicts import require_passed, warn_of_gaps
from .reports import CompileReport

SizeValues: TypeAlias = str | SupportsIndex | Iterable[SupportsIndex]


class _CompileOptions(NamedTuple):
    program: bytes
    output: bytes
    name: str
    cpu: str
    sizes: list[str]
    source: bool
    in_bfloat16: bool
    rewrite: RewriteOptions


def _values_text(values: SizeValues) -> str:
    if isinstance(values, str):
        return values
    return ",".join(
        str(operator.index(value)) for value in (values if isinstance(values, Iterable) else [values])
    )


def compile(
    model: ModelLike,
    output: Path,
    *,
    name: str | None = None,
    cpu: Literal["native", "x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4", "aarch64"] = "native",
    sizes: str | Mapping[str, SizeValues] | None = None,
    source: bool = False,
    precision: Literal["f32", "bf16"] = "f32",
    layouts: Layouts | None = None,
    normalize: Normalizations | None = None,
    freeze: Mapping[str, FrozenValue] | None = None,
    rename: Mapping[str, str] | None = None,
    int32: bool = False,
    dequantize: bool = False,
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
) -> CompileReport:
    """Write a model as a C library that needs no runtime, and verify it.

    It needs a C toolchain. Arguments that are not listed here are as for `convert`.

    Args:
        output: The folder for NAME.h, libNAME.a and libNAME.so.
        name: The start of the names of its files and functions; by default from the model's file.
        cpu: The processor that it is for.
        sizes: The values of each free size, such as `{"batch": [1, 4, 8]}`.
        source: Also write sources and a CMake file, for a cross compiler.
        precision: With "bf16", products round their factors to bfloat16.

    Raises:
        UnsupportedError: A node cannot be compiled, or the toolchain is missing.
        CheckFailedError: The library differs from the original. Nothing is written.
        BadInputError: The model or an argument is wrong, or a size is left free.
    """
    given = _arguments.source(model, params, shapes, dtypes, outputs, max_memory)
    options = _CompileOptions(
        program=_arguments.existing_path(PROGRAM),
        output=_arguments.output_path(output),
        name="" if name is None else str(name),
        cpu=str(cpu),
        sizes=_arguments.spelled(sizes, _values_text),
        source=bool(source),
        in_bfloat16=_arguments.in_bfloat16(precision),
        rewrite=RewriteOptions(
            edits=edits(layouts, normalize, freeze, rename, int32, dequantize, None, None),
            verify=bool(verify),
            strict=bool(strict),
            inputs=_arguments.samples(inputs),
            pictures=_arguments.pictures(resize, mean, std, pixel_max, bgr),
            expect=_arguments.samples(expect, "expect"),
            python=_arguments.output_path(python),
            tolerance=None if tolerance is None else float(tolerance),
        ),
    )
    report = _native.compile(given, options)
    if strict:
        require_passed(report)
    warn_of_gaps(report)
    return report
