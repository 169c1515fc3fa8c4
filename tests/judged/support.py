import os
import subprocess
from pathlib import Path

import numpy as np
import onnxruntime
import pytest

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("NNFERRY", ROOT / "build" / "release" / "nnferry")).resolve()
SHARED = ROOT.parent / "shared"

EXECUTORS = {"interpreter": ["--reference"], "engine": ["--threads", "1"]}  # options for `nnferry run`

needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="the corpora in ../shared are absent")


def nnferry(*arguments, status=0, **options):
    """Runs the program and asserts its exit status, unless that is None."""
    command = [PROGRAM, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False, **options)
    assert status is None or result.returncode == status, result.stdout + result.stderr
    return result


def read_until_closed(terminal):
    shown = b""
    try:
        while part := os.read(terminal, 4096):
            shown += part
    except OSError:  # how Linux says that the other end is closed
        pass
    os.close(terminal)
    return shown.decode()


def run_nnferry(model, feeds, folder, *options):
    """The outputs of `nnferry run`, by name."""
    np.savez(folder / "feeds.npz", **feeds)
    nnferry("run", model, "--inputs", folder / "feeds.npz", "-o", folder / "results.npz", *options)
    with np.load(folder / "results.npz") as results:
        return dict(results)


def onnxruntime_runner(model):
    """From feeds to outputs by name, for a path or a ModelProto. Unoptimized, so each node means itself."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    source = model if isinstance(model, Path) else model.SerializeToString()
    session = onnxruntime.InferenceSession(source, options, providers=["CPUExecutionProvider"])
    names = [output.name for output in session.get_outputs()]
    return lambda feeds: dict(zip(names, session.run(None, feeds), strict=True))


def run_onnxruntime(model, feeds):
    return onnxruntime_runner(model)(feeds)


def assert_close(actual, expected, what=""):
    """Within 1e-3 relative plus 1e-4 of the expected peak; equal where they are not floats."""
    assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype), what
    if expected.dtype.kind != "f":
        np.testing.assert_array_equal(actual, expected, err_msg=what)
        return
    peak = float(np.abs(expected[np.isfinite(expected)]).max(initial=0))
    np.testing.assert_allclose(actual, expected, rtol=1e-3, atol=1e-4 * peak, err_msg=what)
