"""Runs the modules of judges.in_mxnet in MXNet's own Python."""

import atexit
import functools
import json
import os
import subprocess
import tempfile
from pathlib import Path

from judges.paths import MXNET_PYTHON, ROOT


@functools.cache
def _module_runner(python: str) -> "subprocess.Popen[str]":
    one_thread = {"OMP_NUM_THREADS": "1", "MXNET_ENGINE_TYPE": "NaiveEngine"}
    process = subprocess.Popen(
        [python, "-m", "judges.in_mxnet.module_runner"],
        cwd=ROOT,
        env=os.environ | one_thread,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    atexit.register(process.communicate, "[]\n")
    return process


def run_in_mxnet(module: str, *arguments: object, python: str | Path | None = MXNET_PYTHON) -> None:
    """Asserts that the module succeeds. Its working folder is the project's root."""
    runner = _module_runner(str(python))
    assert runner.stdin and runner.stdout
    with tempfile.NamedTemporaryFile("r") as log:
        request = [log.name, f"judges.in_mxnet.{module}", *map(str, arguments)]
        print(json.dumps(request), file=runner.stdin, flush=True)
        status = runner.stdout.readline().strip()
        printed = log.read()
    assert status == "0", f"{module} ended with status {status or 'unknown'}:\n{printed}"
