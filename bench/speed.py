"""Times models in nnferry and in ONNX Runtime, in turns, after comparing their outputs.

Prints a Markdown table. speed_models.py writes the models, and docs/performance.md describes the method.
"""

import argparse
import json
import re
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnxruntime

WARM_UP_RUNS = 3
LEAST_RUNS = 3


@dataclass(frozen=True)
class Contest:
    """One model and its inputs, for both runtimes."""

    nnferry: Path
    model: Path
    threads: int

    def call_nnferry(self, command: str, *options: str) -> str:
        inputs = self.model.with_suffix(".npz")
        common = [str(self.model), "--inputs", str(inputs), "--threads", str(self.threads)]
        call = [str(self.nnferry), command, *common, *options]
        return subprocess.run(call, check=True, capture_output=True, text=True).stdout

    def open_onnxruntime(self) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.intra_op_num_threads = self.threads
        options.log_severity_level = 4
        return onnxruntime.InferenceSession(str(self.model), options, providers=["CPUExecutionProvider"])

    def difference(self) -> float:
        """The largest difference in a float output, over that output's peak."""
        with tempfile.TemporaryDirectory() as folder:
            self.call_nnferry("run", "-o", f"{folder}/outputs.npz")
            actual = dict(np.load(f"{folder}/outputs.npz"))
        session = self.open_onnxruntime()
        expected = session.run(None, dict(np.load(self.model.with_suffix(".npz"))))
        errors = [
            np.abs(actual[output.name] - array.astype(np.float64)).max() / np.abs(array).max()
            for output, array in zip(session.get_outputs(), expected, strict=True)
            if isinstance(array, np.ndarray) and array.dtype.kind == "f" and array.any()
        ]
        return float(np.max(errors, initial=0))

    def nnferry_ms(self, runs: int) -> float:
        return float(json.loads(self.call_nnferry("bench", "--runs", str(runs), "--json"))["min_ms"])

    def onnxruntime_ms(self, seconds: float) -> list[float]:
        # The session ends with this call, so that its spinning threads do not slow nnferry's turn.
        session = self.open_onnxruntime()
        feeds = dict(np.load(self.model.with_suffix(".npz")))
        times: list[float] = []
        end = time.perf_counter() + seconds
        while len(times) < WARM_UP_RUNS + LEAST_RUNS or time.perf_counter() < end:
            start = time.perf_counter()
            session.run(None, feeds)
            times.append(1000 * (time.perf_counter() - start))
        return times

    def fastest(self, rounds: int, seconds: float) -> tuple[float, float]:
        """Of nnferry and of ONNX Runtime, which get the same number of runs."""
        ours, theirs = [], []
        for _ in range(rounds):
            times = self.onnxruntime_ms(seconds)
            theirs.append(min(times))
            ours.append(self.nnferry_ms(len(times)))
        return min(ours), min(theirs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    built = Path(__file__).resolve().parent.parent / "build/release/nnferry"
    parser.add_argument("folder", type=Path, help="as written by speed_models.py")
    parser.add_argument("pattern", nargs="?", default="^main-", help="which models, as a regular expression")
    parser.add_argument("--nnferry", type=Path, default=built, help="the program to time")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2], help="thread counts to try")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each runtime gets")
    parser.add_argument("--seconds", type=float, default=0.5, help="the length of ONNX Runtime's turn")
    arguments = parser.parse_args()
    models = [
        path for path in sorted(arguments.folder.glob("*.onnx")) if re.search(arguments.pattern, path.stem)
    ]
    if not models:
        parser.error(f"no model in {arguments.folder} matches")

    print(
        f"| Model | Threads | nnferry, ms | ONNX Runtime {onnxruntime.__version__}, ms | Ratio | Difference |"
    )
    print("|---|---|---|---|---|---|")
    for threads in arguments.threads:
        ratios = []
        for model in models:
            contest = Contest(arguments.nnferry.resolve(), model, threads)
            difference = contest.difference()
            ours, theirs = contest.fastest(arguments.rounds, arguments.seconds)
            ratios.append(ours / theirs)
            cells = f"{ours:.4g} | {theirs:.4g} | {ratios[-1]:.2f} | {difference:.0e}"
            print(f"| {model.stem} | {threads} | {cells} |", flush=True)
        print(f"| Geometric mean | {threads} | | | {statistics.geometric_mean(ratios):.2f} | |")


if __name__ == "__main__":
    main()
