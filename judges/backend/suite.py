"""The onnx package's backend cases, each a folder with model.onnx and test_data_set_N."""

import fcntl
import functools
import json
import shutil
import sys
import warnings
from dataclasses import dataclass
from pathlib import Path

import onnx

from judges.backend.data_sets import write_values

# Building the cases takes seconds, so they are kept in the environment whose onnx built them.
BUILT = Path(sys.prefix) / f"onnx-{onnx.__version__}-cases"
# The last release to ship the cases that came from PyTorch; tools/make_venv.sh puts it here.
SHIPPED = Path(sys.prefix) / "onnx-1.22" / "onnx" / "backend" / "test" / "data"

KINDS = {"node": BUILT, "simple": BUILT, "pytorch-converted": SHIPPED, "pytorch-operator": SHIPPED}


@dataclass(frozen=True)
class SuiteCase:
    folder: Path

    @property
    def name(self) -> str:
        return self.folder.name

    @property
    def path(self) -> Path:
        return self.folder / "model.onnx"

    def model(self) -> onnx.ModelProto:
        return onnx.load(self.path)

    def data_sets(self) -> list[Path]:
        """Folders for `nnferry run --inputs` and for data_sets.read_values."""
        return sorted(self.folder.glob("test_data_set_*"))

    def tolerances(self) -> dict[str, float]:
        path = self.folder / "data.json"
        return {"rtol": 1e-3, "atol": 1e-7} | (json.loads(path.read_text()) if path.exists() else {})


@functools.cache
def suite_cases(*kinds: str) -> list[SuiteCase]:
    """The cases of these kinds, or of all."""
    _build_once()
    folders = [folder for kind in kinds or KINDS for folder in sorted((KINDS[kind] / kind).iterdir())]
    return [SuiteCase(folder) for folder in folders if folder.is_dir()]


def _build_once() -> None:
    with BUILT.with_name(BUILT.name + ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # pytest-xdist's workers all arrive here at once
        if BUILT.exists():
            return
        partial = BUILT.with_name(BUILT.name + ".partial")
        shutil.rmtree(partial, ignore_errors=True)
        for kind in ("node", "simple"):
            _write_kind(kind, partial / kind)
        partial.rename(BUILT)


def _write_kind(kind: str, root: Path) -> None:
    from onnx.backend.test.loader import load_model_tests

    with warnings.catch_warnings(action="ignore"):  # some cases overflow on purpose
        cases = load_model_tests(kind=kind)
    for case in cases:
        folder = root / case.name
        if case.model_dir is not None:
            shutil.copytree(case.model_dir, folder)
            continue
        assert case.model is not None and case.data_sets is not None
        for index, (inputs, outputs) in enumerate(case.data_sets):
            write_values(folder / f"test_data_set_{index}", "input", case.model.graph.input, inputs)
            write_values(folder / f"test_data_set_{index}", "output", case.model.graph.output, outputs)
        onnx.save(case.model, folder / "model.onnx")
        (folder / "data.json").write_text(json.dumps({"rtol": case.rtol, "atol": case.atol}))
