"""Runs the nnferry program."""

import os
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from judges.fork_server import ForkServer
from judges.paths import PROGRAM

EXECUTORS = {"interpreter": ["--reference"], "engine": ["--threads", "1"]}  # options for `nnferry run`
TIMEOUT_SECONDS = 300

fork_server: ForkServer | None = None  # set by tests/judged/conftest.py


def run_program(words: Iterable[object], **options: Any) -> subprocess.CompletedProcess[str]:
    """Runs a command and captures its output. `options` go to subprocess.run."""
    command = list(map(str, words))
    if fork_server and command[0] == str(PROGRAM) and not options:
        return fork_server.run(command)
    return subprocess.run(
        command, capture_output=True, text=True, timeout=TIMEOUT_SECONDS, check=False, **options
    )


def assert_status(result: subprocess.CompletedProcess[str], status: int | None) -> None:
    assert status is None or result.returncode == status, result.stdout + result.stderr


def nnferry(*arguments: object, status: int | None = 0, **options: Any) -> subprocess.CompletedProcess[str]:
    """Runs the program and asserts its exit status, unless that is None."""
    result = run_program([PROGRAM, *arguments], **options)
    assert_status(result, status)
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
