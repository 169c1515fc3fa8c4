"""Measures one call from Python of a tiny MLP, in nnferry and in ONNX Runtime, in alternating turns.

Prints a Markdown table, and fails if nnferry's call costs more than 0.6 of ONNX Runtime's.
"""

import argparse
import statistics
import sys
import time
from typing import Any

import judges.no_telemetry  # noqa: F401

import numpy as np
import onnxruntime

import nnferry
from bench.networks import mlp

MOST_RATIO = 0.6


def microseconds_per_call(session: Any, feeds: dict[str, Any], calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        session.run(None, feeds)
    return (time.perf_counter() - start) / calls * 1e6


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=100)
    parser.add_argument("--calls", type=int, default=1000, help="in each turn")
    options = parser.parse_args()

    model = mlp()
    feeds = {"features": np.random.default_rng(0).standard_normal((1, 32), np.float32)}
    ours = nnferry.InferenceSession(model)
    theirs = onnxruntime.InferenceSession(model.SerializeToString())
    np.testing.assert_allclose(ours.run(None, feeds), theirs.run(None, feeds), rtol=1e-4, atol=1e-6)
    turns = [
        [microseconds_per_call(session, feeds, options.calls) for session in (ours, theirs)]
        for _ in range(options.turns)
    ]
    our_times, their_times = zip(*turns, strict=True)
    print(f"| Turn | nnferry, µs | ONNX Runtime {onnxruntime.__version__}, µs | Ratio |")
    print("|---|---:|---:|---:|")
    rows = {
        "Fastest": (min(our_times), min(their_times)),
        "Median": (statistics.median(our_times), statistics.median(their_times)),
    }
    for name, (our_time, their_time) in rows.items():
        print(f"| {name} | {our_time:.2f} | {their_time:.2f} | {our_time / their_time:.2f} |")
    if any(our_time > MOST_RATIO * their_time for our_time, their_time in rows.values()):
        sys.exit(f"a call costs more than {MOST_RATIO} of ONNX Runtime's")


if __name__ == "__main__":
    main()
