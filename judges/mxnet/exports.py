"""Exports ONNX models as checkpoints, runs them in MXNet, and compares with ONNX Runtime."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from judges.compare import assert_close
from judges.mxnet.interpreter import run_in_mxnet
from judges.program import nnferry
from judges.runtime import run_onnxruntime


@dataclass
class Export:
    folder: Path
    model: Path
    feeds: dict
    options: tuple = ()

    def convert(self, status=0):
        self.folder.mkdir(exist_ok=True)
        np.savez(self.folder / "feeds.npz", **{name: in_mxnet(array) for name, array in self.feeds.items()})
        return nnferry(
            "convert", self.model, "-o", self.folder / "net-symbol.json", *self.options, status=status
        )

    def results(self):
        """Yields the outputs from Module, then those from SymbolBlock."""
        for loader in ("through_module", "through_symbol_block"):
            error = self.folder / f"{loader}.txt"
            assert not error.exists(), f"{self.folder.name} {loader}: {error.read_text()}"
            with np.load(self.folder / f"{loader}.npz") as outputs:
                yield dict(outputs)

    def assert_agrees(self):
        expected = run_onnxruntime(self.model, self.feeds)
        for outputs in self.results():
            assert list(outputs) == [f"{name}_output" for name in expected]
            for name, array in expected.items():
                assert_close(outputs[f"{name}_output"], in_mxnet(array), f"{self.folder.name}: {name}")


def in_mxnet(array):
    array = np.atleast_1d(array)
    return array.astype(np.float32) if array.dtype == bool else array


def serve(exports):
    run_in_mxnet("serve", *(export.folder for export in exports))
