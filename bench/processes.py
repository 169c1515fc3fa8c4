"""Measures processes. It imports no large package: a child's peak memory starts at its parent's."""

import os
import subprocess
import sys
import time
from typing import NamedTuple

from judges.paths import ROOT

RELEASE_PROGRAM = ROOT / "build" / "release" / "nnferry"


class Cost(NamedTuple):
    seconds: float
    peak_mib: float  # resident


def measure(command: list[str]) -> Cost:
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(f"{command[0]} failed")
    return Cost(time.perf_counter() - start, usage.ru_maxrss / 1024)


def measure_from_small_process(command: list[str]) -> Cost:
    """For a caller that has loaded large packages."""
    script = "import sys; from bench.processes import measure; print(*measure(sys.argv[1:]))"
    printed = subprocess.check_output(
        [sys.executable, "-c", script, *command], env=os.environ | {"PYTHONPATH": str(ROOT)}
    )
    return Cost(*map(float, printed.split()))


def fastest_of(commands: dict[str, list[str]], turns: int) -> dict[str, Cost]:
    """The commands alternate, so that other load on the machine slows them equally."""
    costs = [{name: measure(command) for name, command in commands.items()} for _ in range(turns)]
    return {name: min(turn[name] for turn in costs) for name in commands}


def write_resnet50(path: str) -> None:
    """In a process of its own, so that this one stays small."""
    script = "import sys, onnx; from bench import networks; onnx.save(networks.resnet50(), sys.argv[1])"
    subprocess.run([sys.executable, "-c", script, path], cwd=ROOT, check=True)
