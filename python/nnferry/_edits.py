"""Converts the keywords for edits to the forms that the native library takes."""

from __future__ import annotations

import operator
import os
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

from ._arguments import Path, existing_path, spelled
from .errors import BadInputError, Problem

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Layouts: TypeAlias = str | Mapping[str, str]
Normalization: TypeAlias = "str | tuple[ArrayLike, ArrayLike]"
Normalizations: TypeAlias = "Normalization | Mapping[str, Normalization]"
FrozenValue: TypeAlias = "Path | ArrayLike"


class Edits(NamedTuple):
    """The keywords for edits, as the library reads them."""

    layouts: list[str]
    normalize: list[str]
    frozen_texts: dict[str, str | bytes]
    frozen_arrays: dict[str, Any]
    rename: dict[str, str]
    int32: bool
    dequantize: bool
    ir_version: int | None
    external_data: bool | None


def _array(values: ArrayLike) -> Any:
    import numpy  # only when needed, since importing it is slow

    return numpy.asarray(values)


def _normalization_text(normalization: Normalization) -> str:
    if isinstance(normalization, str):
        return normalization
    if not isinstance(normalization, Iterable):
        raise BadInputError(Problem(f"`normalize` is {normalization!r}", "give a mean and a deviation"))
    lists = (_array(part).astype(float).ravel().tolist() for part in normalization)
    return "/".join(",".join(map(repr, numbers)) for numbers in lists)


def _external_data(choice: bool | str | None) -> bool | None:
    if not isinstance(choice, str):
        return None if choice is None else bool(choice)
    if choice not in ("yes", "no"):
        raise BadInputError(Problem(f"`external_data` is {choice!r}", "choose True or False"))
    return choice == "yes"


def _ir_version(choice: int | None) -> int | None:
    if choice is not None and abs(operator.index(choice)) >= 2**31:  # the library checks all others
        raise BadInputError(Problem(f"cannot write IR version {choice}"))
    return None if choice is None else operator.index(choice)


def edits(
    layouts: Layouts | None,
    normalize: Normalizations | None,
    freeze: Mapping[str, FrozenValue] | None,
    rename: Mapping[str, str] | None,
    int32: bool,
    dequantize: bool,
    ir_version: int | None,
    external_data: bool | str | None,
) -> Edits:
    texts: dict[str, str | bytes] = {}
    arrays = {}
    for name, value in dict(freeze or {}).items():
        if isinstance(value, os.PathLike):
            texts[name] = existing_path(value)
        elif isinstance(value, str):
            texts[name] = value
        else:
            arrays[name] = _array(value)
    return Edits(
        layouts=spelled(layouts, str),
        normalize=spelled(normalize, _normalization_text),
        frozen_texts=texts,
        frozen_arrays=arrays,
        rename=dict(rename or {}),
        int32=bool(int32),
        dequantize=bool(dequantize),
        ir_version=_ir_version(ir_version),
        external_data=_external_data(external_data),
    )
