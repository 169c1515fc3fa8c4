"""Runs the nnferry program."""

import os
import subprocess
from pathlib import Path
from typing import Any

import numpy as np

from judges.paths import PROGRAM

EXECUTORS = {"interpreter": ["--reference"], "engine": ["--threads", "1"]}  # options for `nnferry run`


def nnferry(*arguments: object, status: int | None = 0, **options: Any) -> subprocess.CompletedProcess[str]:
    """Runs the program and asserts its exit status, unless that is None."""
    command = [str(PROGRAM), *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300, check=False, **options)
    assert status is None or result.returncode == status, result.stdout + result.stderr
    return result


def read_until_closed(terminal: int) -> str:
    shown = b""
    try:
        while part := os.read(terminal, 4096):
            shown += part
    except OSError:  # how Linux says that the other end is closed
        pass
    os.close(terminal)
    return shown.decode()


def run_nnferry(model: Path, feeds: dict[str, Any], folder: Path, *options: object) -> dict[str, Any]:
    """The outputs of `nnferry run`, by name."""
    np.savez(folder / "feeds.npz", **feeds)
    nnferry("run", model, "--inputs", folder / "feeds.npz", "-o", folder / "results.npz", *options)
    with np.load(folder / "results.npz") as results:
        return dict(results)
