"""Times ResNet-50 in nnferry and in ONNX Runtime, after checking that their outputs agree.

Prints a Markdown table. docs/performance.md describes the method.
"""

import argparse
import json
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import numpy.typing as npt
import onnx
import onnxruntime
from resnet import INPUT_NAME, INPUT_SHAPE, resnet50

Floats = npt.NDArray[np.float32]

TOLERANCE = 1e-4  # of the largest output
WARM_UP_RUNS = 3


@dataclass(frozen=True)
class Contest:
    """One model and one input, for both runtimes."""

    nnferry: Path
    model: Path
    image: Path
    threads: int

    def call_nnferry(self, command: str, *options: str) -> str:
        common = [str(self.model), "--inputs", str(self.image), "--threads", str(self.threads)]
        call = [str(self.nnferry), command, *common, *options]
        return subprocess.run(call, check=True, stdout=subprocess.PIPE, text=True).stdout

    def open_onnxruntime(self) -> onnxruntime.InferenceSession:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_ALL
        options.intra_op_num_threads = self.threads
        return onnxruntime.InferenceSession(str(self.model), options, providers=["CPUExecutionProvider"])

    def difference(self) -> float:
        """The largest difference between the two results, over the largest output."""
        result = self.model.with_name("result.npy")
        self.call_nnferry("run", "-o", str(result))
        expected: Floats = self.open_onnxruntime().run(None, {INPUT_NAME: np.load(self.image)})[0]
        return float(np.abs(np.load(result) - expected).max() / np.abs(expected).max())

    def nnferry_ms(self, runs: int) -> float:
        return float(json.loads(self.call_nnferry("bench", "--runs", str(runs), "--json"))["min_ms"])

    def onnxruntime_ms(self, runs: int) -> float:
        # The session ends with this call, so that its spinning threads do not slow nnferry's turn.
        session = self.open_onnxruntime()
        feeds = {INPUT_NAME: np.load(self.image)}
        seconds = []
        for _ in range(WARM_UP_RUNS + runs):
            start = time.perf_counter()
            session.run(None, feeds)
            seconds.append(time.perf_counter() - start)
        return 1000 * min(seconds[WARM_UP_RUNS:])


def table_row(contest: Contest, rounds: int, runs: int) -> str:
    difference = contest.difference()
    if not difference <= TOLERANCE:
        sys.exit(f"the outputs differ by {difference:.1e} of their peak; at most {TOLERANCE:.0e} is allowed")
    turns = [(contest.nnferry_ms(runs), contest.onnxruntime_ms(runs)) for _ in range(rounds)]
    ours, theirs = (min(times) for times in zip(*turns, strict=True))
    return f"| {contest.threads} | {ours:.1f} | {theirs:.1f} | {ours / theirs:.2f} | {difference:.0e} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    built = Path(__file__).resolve().parent.parent / "build/release/nnferry"
    parser.add_argument("--nnferry", type=Path, default=built, help="the program to time")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2], help="thread counts to try")
    parser.add_argument("--rounds", type=int, default=5, help="turns that each runtime gets")
    parser.add_argument("--runs", type=int, default=20, help="timed runs in each turn")
    arguments = parser.parse_args()
    if not arguments.nnferry.is_file():
        parser.error(f"{arguments.nnferry} does not exist; build it with `make`, or give --nnferry")
    if min(arguments.rounds, arguments.runs, *arguments.threads) < 1:
        parser.error("--threads, --rounds and --runs must be at least 1")

    with tempfile.TemporaryDirectory() as folder:
        model, image = Path(folder, "resnet50.onnx"), Path(folder, "image.npy")
        onnx.save(resnet50(), model)
        np.save(image, np.random.default_rng(1).standard_normal(INPUT_SHAPE, dtype=np.float32))
        print(f"| Threads | nnferry, ms | ONNX Runtime {onnxruntime.__version__}, ms | Ratio | Difference |")
        print("|---|---|---|---|---|")
        for threads in arguments.threads:
            contest = Contest(arguments.nnferry.resolve(), model, image, threads)
            print(table_row(contest, arguments.rounds, arguments.runs), flush=True)


if __name__ == "__main__":
    main()
