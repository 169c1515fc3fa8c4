"""The samples and options of `quantize`, as the native library takes them."""

from __future__ import annotations

import copy
import os
from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Protocol, TypeAlias, runtime_checkable

from ._arguments import NativeSamples, Path, Pictures, existing_path
from .errors import BadInputError


@runtime_checkable
class Array(Protocol):
    def __array__(self) -> Any: ...


Sample: TypeAlias = Mapping[str, Any] | Array


@runtime_checkable
class Dataset(Protocol):
    def __len__(self) -> int: ...
    def __getitem__(self, index: int, /) -> Sample: ...


CalibrationInputs: TypeAlias = Path | Sample | Dataset | Iterable[Sample]


def _by_name(sample: object) -> dict[str, Any]:
    if isinstance(sample, Mapping):
        return dict(sample)
    if isinstance(sample, Array):
        return {"arr_0": sample}  # the first input, as in a file of numpy.savez
    kinds = "a path, an array, a dict from names to arrays, or an iterable of arrays or dicts"
    raise TypeError(f"inputs is {kinds}; found {type(sample).__name__}")


class LazySamples:
    """The library asks for each sample whenever it needs it."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset

    def __len__(self) -> int:
        return len(self._dataset)

    def __getitem__(self, index: int) -> dict[str, Any]:
        return _by_name(self._dataset[index])


def _copied(sample: object) -> dict[str, Any]:
    """An iterator may fill the same arrays again for its next sample."""
    return copy.deepcopy(_by_name(sample))


def calibration_samples(given: CalibrationInputs) -> NativeSamples | LazySamples:
    if isinstance(given, str | os.PathLike):
        return existing_path(given)
    each: list[dict[str, Any]] | LazySamples
    if isinstance(given, Mapping | Array) or not isinstance(given, Dataset | Iterable):
        each = [_by_name(given)]
    elif isinstance(given, Dataset):
        each = LazySamples(given)
    else:
        each = [_copied(sample) for sample in given]
    if not each:
        raise BadInputError("inputs holds no sample")
    return each


class QuantizeOptions(NamedTuple):
    """The keywords of `quantize`, as the library reads them."""

    output: bytes
    inputs: NativeSamples | LazySamples
    pictures: Pictures
    weights: str
    tolerance: float | None
    measure: str
    target: bytes
    python: bytes
    report: bytes
    strict: bool
    threads: int
