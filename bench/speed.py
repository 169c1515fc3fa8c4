"""Times models in nnferry and in ONNX Runtime, in turns, after comparing their outputs.

Prints a Markdown table, and fails if a model from outside the corpora gives other outputs. speed_models.py
writes the models, and docs/performance.md describes the method.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import judges.no_telemetry  # noqa: F401

import numpy as np
import onnxruntime

from bench.peers import PEERS, Array, times_ms
from bench.processes import RELEASE_PROGRAM

TOLERANCE = 1e-4  # of an output's peak
# These have quantized, 16-bit and random models too. tests/judged holds each to the bound that suits it.
CORPORA = ("onnx-", "mxnet-")
ONEDNN_INSTRUCTION_SETS = {"AVX2": "AVX2", "AVX3": "AVX512_CORE"}


def difference(actual: Iterable[Array | None], expected: list[Any]) -> float:
    """The largest difference in a float output, over that output's peak."""
    errors = [
        np.abs(ours.ravel() - theirs.ravel().astype(np.float64)).max() / np.abs(theirs).max()
        if ours is not None and ours.size == theirs.size
        else np.inf
        for ours, theirs in zip(actual, expected, strict=False)
        if isinstance(theirs, np.ndarray) and theirs.dtype.kind == "f" and theirs.any()
    ]
    return float(np.max(errors, initial=0))


@dataclass(frozen=True)
class Comparison:
    """One model and its inputs, for both runtimes."""

    options: argparse.Namespace
    model: Path
    threads: int

    @property
    def inputs(self) -> list[Path]:
        """A timed run goes through all of them."""
        return [self.model.with_suffix(".npz"), *sorted(self.model.with_suffix("").glob("more-*.npz"))]

    def call_nnferry(self, command: str, *words: object) -> str:
        call = [self.options.nnferry.resolve(), command, self.model, "--inputs", self.inputs[0], *words]
        call += ["--threads", self.threads]
        if self.options.instruction_set:
            call += ["--instruction-set", self.options.instruction_set]
        result = subprocess.run(list(map(str, call)), check=False, capture_output=True, text=True)
        if result.returncode != 0:
            sys.exit(f"nnferry {command} fails on {self.model.name}: {result.stderr or result.stdout}")
        return result.stdout

    def open_onnxruntime(self) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.intra_op_num_threads = self.threads
        options.log_severity_level = 4
        return onnxruntime.InferenceSession(str(self.model), options, providers=["CPUExecutionProvider"])

    def onnxruntime_turn(self) -> tuple[list[float], dict[str, Any]]:
        """The times, and the outputs for the first inputs."""
        # The session ends with this call, so that its spinning threads do not slow nnferry's turn.
        session = self.open_onnxruntime()
        first, *more = [dict(np.load(path)) for path in self.inputs]

        def run() -> None:
            session.run(names, first)
            for feeds in more:
                session.run(names, feeds)

        names = [output.name for output in session.get_outputs()]
        return times_ms(run, self.options.seconds), dict(zip(names, session.run(names, first), strict=True))

    def nnferry_turn(self, runs: int) -> tuple[float, dict[str, Array]]:
        """The fastest time, and the outputs for the first inputs, from kernels that have warmed up."""
        more = [f"--more-inputs={path}" for path in self.inputs[1:]]
        with tempfile.TemporaryDirectory() as folder:
            report = self.call_nnferry(
                "bench", "--runs", runs, "--json", "-o", f"{folder}/outputs.npz", *more
            )
            return float(json.loads(report)["min_ms"]), dict(np.load(f"{folder}/outputs.npz"))

    def measure(self) -> "Outcome":
        """Times both runtimes, with the same number of runs."""
        ours, theirs = [], []
        for _ in range(self.options.rounds):
            times, expected = self.onnxruntime_turn()
            fastest, actual = self.nnferry_turn(len(times))
            theirs.append(min(times))
            ours.append(fastest)
        outputs = list(expected.values())
        return Outcome(min(ours), min(theirs), outputs, difference(map(actual.get, expected), outputs))


@dataclass(frozen=True)
class Outcome:
    nnferry_ms: float
    onnxruntime_ms: float
    expected: list[Any]
    difference: float

    @property
    def ratio(self) -> float:
        return self.nnferry_ms / self.onnxruntime_ms


def ask_peer(
    peer: str, models: list[Path], threads: int, options: argparse.Namespace
) -> dict[Path, list[Array]]:
    """The times and then the outputs of each model that the peer runs."""
    python = options.mxnet_python if peer == "MXNet" else sys.executable
    limit = {"ONEDNN_MAX_CPU_ISA": ONEDNN_INSTRUCTION_SETS.get(options.instruction_set, "ALL")}
    with tempfile.TemporaryDirectory() as folder:
        call = [python, "-m", "bench.peers", peer, folder, *models]
        call += [f"--threads={threads}", f"--seconds={options.rounds * options.seconds}"]
        with (options.folder / f"{peer}.log").open("w") as log:
            subprocess.run(call, env=os.environ | limit, stdout=log, stderr=log, check=True)
        records = {model: Path(folder, f"{model.stem}.npz") for model in models}
        return {model: list(np.load(path).values()) for model, path in records.items() if path.exists()}


def peer_cell(record: list[Array] | None, outcome: Outcome) -> str:
    if record is None:
        return "fails"
    times, *outputs = record
    remark = "" if difference(outputs, outcome.expected) <= 10 * TOLERANCE else ", differs"
    return f"{times.min():.4g} ({outcome.nnferry_ms / times.min():.2f}{remark})"


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_rows(models: list[Path], threads: int, options: argparse.Namespace) -> list[str]:
    """Returns the names of the models whose outputs differ by too much."""
    records = [ask_peer(peer, models, threads, options) for peer in options.peers]
    ratios, differing = [], []
    for model in models:
        outcome = Comparison(options, model, threads).measure()
        ratios.append(outcome.ratio)
        if not outcome.difference <= TOLERANCE and not model.stem.startswith(CORPORA):
            differing.append(model.stem)
        times = f"{outcome.nnferry_ms:.4g}", f"{outcome.onnxruntime_ms:.4g}"
        peers = [peer_cell(record.get(model), outcome) for record in records]
        print_row(model.stem, threads, *times, f"{outcome.ratio:.2f}", f"{outcome.difference:.0e}", *peers)
    mean = f"{statistics.geometric_mean(ratios):.2f}"
    print_row("Geometric mean", threads, "", "", mean, "", *[""] * len(records))
    return differing


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="as written by speed_models.py")
    parser.add_argument("pattern", nargs="?", default="^main-", help="which models, as a regular expression")
    parser.add_argument("--nnferry", type=Path, default=RELEASE_PROGRAM, help="the program to time")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2], help="thread counts to try")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each runtime gets")
    parser.add_argument("--seconds", type=float, default=0.25, help="the length of ONNX Runtime's turn")
    parser.add_argument("--peers", nargs="+", choices=PEERS, default=[], help="further runtimes to time")
    parser.add_argument("--mxnet-python", default=sys.executable, help="a Python that has MXNet")
    parser.add_argument("--instruction-set", help="holds nnferry and OpenVINO, but not ONNX Runtime, to it")
    options = parser.parse_args()
    models = [path for path in sorted(options.folder.glob("*.onnx")) if re.search(options.pattern, path.stem)]
    if not models:
        parser.error(f"no model in {options.folder} matches")

    titles = ["Model", "Threads", "nnferry, ms", f"ONNX Runtime {onnxruntime.__version__}, ms", "Ratio"]
    titles += ["Difference", *(f"{peer}, ms (ratio)" for peer in options.peers)]
    print_row(*titles)
    print_row("---", *["---:"] * (len(titles) - 1))
    differing = {name for threads in options.threads for name in print_rows(models, threads, options)}
    print()
    if differing:
        sys.exit(f"The outputs differ by more than {TOLERANCE} of their peak: {', '.join(sorted(differing))}")


if __name__ == "__main__":
    main()
