"""Runs a file in a real runtime, and compares the outputs with those of the original in ONNX Runtime.

Only the few lines that call each runtime's interface are shared with nnferry.
"""

import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
import onnx

from judges.paths import ROOT
from judges.runtime import Values
from judges.targets.in_runtime import as_array

DRIVERS = ROOT / "src" / "verify" / "runtimes" / "drivers"
TIMEOUT_SECONDS = 1800

# Each has a list of packages in tests/runtimes/. RKNN takes minutes to install.
QUICK_TARGETS = ["onnxruntime-1.15", "opencv-4.10", "opencv-5", "tract", "openvino", "mnn", "ncnn"]
TARGETS = [*QUICK_TARGETS, "rknn"]

# As shares of an output's largest magnitude.
TOLERANCE, TOLERANCE_OF_FLOAT16, TOLERANCE_OF_INT8 = 2e-3, 3e-2, 0.1


class RuntimeFailed(Exception):
    pass


def tolerance_of(target: str) -> float:
    return TOLERANCE_OF_FLOAT16 if target == "rknn" else TOLERANCE


def run_in_runtime(target: str, python: Path, model: Path, feeds: Values) -> Values:
    """The feeds are cast to the types that the model declares, since a target may change those."""
    graph = onnx.load(model, load_external_data=False).graph
    inputs = {
        port.name: feeds[port.name].astype(
            onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)
        )
        for port in graph.input
        if port.name in feeds
    }
    names = [port.name for port in graph.output]
    driver = DRIVERS / f"drive_{target.partition('-')[0]}.py"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        shutil.copyfile(model, folder / "model.onnx")
        for data in model.parent.glob(model.name + "*.data"):
            shutil.copyfile(data, folder / data.name)
        np.savez(folder / "inputs.npz", **inputs)
        command = [python.absolute(), Path(__file__).with_name("in_runtime.py"), driver, *names]
        try:
            done = subprocess.run(
                command, cwd=folder, capture_output=True, text=True, errors="replace", timeout=TIMEOUT_SECONDS
            )
        except subprocess.TimeoutExpired as error:
            raise RuntimeFailed("it hangs") from error
        if done.returncode != 0:
            raise RuntimeFailed(f"status {done.returncode}: {' '.join(done.stderr.split())[-300:]}")
        with np.load(folder / "outputs.npz") as outputs:
            return dict(zip(names, outputs.values(), strict=True))


def difference(expected: Any, actual: Any, tolerance: float) -> str:
    """Empty if they agree. Runtimes drop and add axes of size 1."""
    expected = as_array(expected)
    is_exact = expected.dtype.kind != "f"
    wanted, got = (np.squeeze(values).astype(np.float64) for values in (expected, actual))
    if wanted.shape != got.shape:
        return f"shape {got.shape} instead of {wanted.shape}"
    error, peak = np.abs(got - wanted).max(), np.abs(wanted).max()
    return "" if error <= (0 if is_exact else tolerance * peak) else f"off by {error:.3g} of {peak:.3g}"


def fault_in_runtime(
    target: str, python: Path, model: Path, feeds: Values, expected: Values, tolerance: float = 0
) -> str:
    """Empty if the runtime gives the expected outputs. `tolerance` counts where it is above the target's."""
    try:
        outputs = run_in_runtime(target, python, model, feeds)
    except RuntimeFailed as error:
        return str(error)
    for name, values in expected.items():
        if name not in outputs:
            return f"{name} is missing"
        if found := difference(values, outputs[name], max(tolerance, tolerance_of(target))):
            return f"{name}: {found}"
    return ""
