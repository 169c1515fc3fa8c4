"""Compiles a model, and calls the library through its C interface."""

import ctypes
import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import numpy.typing as npt

from judges.program import nnferry

Arrays = dict[str, npt.NDArray[Any]]
MOST_AXES = 16
RESULT_TYPES = {
    "create": ctypes.c_void_p,
    "create_in": ctypes.c_void_p,
    "error": ctypes.c_char_p,
    "arena_bytes": ctypes.c_size_t,
}


class RunError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def _pointers(arrays: Sequence[npt.NDArray[Any]]) -> Any:
    return (ctypes.c_void_p * len(arrays))(*(array.ctypes.data for array in arrays))


def _dtype_of(port: dict[str, str]) -> np.dtype[Any]:
    name = re.sub(r"\[.*", "", port["type"])
    return np.dtype({"float": "float32"}.get(name, name))


class Library:
    """One instance of a compiled model. `report` is what `compile --json` printed."""

    def __init__(self, report: dict[str, Any], threads: int = 1) -> None:
        self.report = report
        self.path = Path(report["output"]).resolve() / f"lib{report['name']}.so"
        self._library = ctypes.CDLL(str(self.path))
        self.instance = ctypes.c_void_p(self.call("create", threads))
        assert self.instance

    def __del__(self) -> None:
        self.call("destroy", self.instance)

    def call(self, name: str, *arguments: object) -> Any:
        function = self._library[f"{self.report['name']}_{name}"]
        function.restype = RESULT_TYPES.get(name, ctypes.c_int)
        return function(*arguments)

    def shape(self, name: str, *arguments: object) -> list[int]:
        sizes = (ctypes.c_int64 * MOST_AXES)()
        return list(sizes[: self.call(name, *arguments, sizes)])

    def arguments(self, feeds: Arrays, sizes: Sequence[int] = ()) -> tuple[list[Any], Arrays]:
        """Those of NAME_run, and the outputs that it will fill. The feeds must be dense."""
        ports = self.report["variants"][0]
        chosen = (ctypes.c_int64 * len(sizes))(*sizes) if sizes else None
        outputs = {
            port["name"]: np.empty(self.shape("output_shape", chosen, index), _dtype_of(port))
            for index, port in enumerate(ports["outputs"])
        }
        for output in outputs.values():
            output.reshape(-1).view(np.uint8).fill(0xAB)  # so that an element that is not written shows
        inputs = [feeds[port["name"]] for port in ports["inputs"]]
        assert all(array.flags.c_contiguous for array in inputs)
        return [self.instance, chosen, _pointers(inputs), _pointers(list(outputs.values()))], outputs

    def run(self, feeds: Arrays, sizes: Sequence[int] = ()) -> Arrays:
        arguments, outputs = self.arguments(feeds, sizes)
        if status := self.call("run", *arguments):
            raise RunError(status, self.call("error", self.instance).decode())
        results = {}
        for index, (name, output) in enumerate(outputs.items()):
            shape = self.shape("result_shape", self.instance, index)
            results[name] = output.reshape(-1)[: int(np.prod(shape))].reshape(shape)
        return results


def shape_options(feeds: Arrays) -> list[str]:
    return [
        f"--shape={name}={','.join(map(str, array.shape))}" for name, array in feeds.items() if array.ndim
    ]


def compile_model(model: Path, folder: Path, *options: object) -> dict[str, Any]:
    return dict(json.loads(nnferry("compile", model, "-o", folder, "--json", *options).stdout))
