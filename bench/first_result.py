"""Measures whole processes that load a model and run it once, in nnferry and in ONNX Runtime.

Prints a Markdown table. It imports no large package, since a child's peak memory starts at its parent's.
"""

import argparse
import sys
from pathlib import Path

from bench.processes import RELEASE_PROGRAM, fastest_of

IMPORTS = "import sys, numpy, onnxruntime"
ONNX_RUNTIME = f"""{IMPORTS}
options = onnxruntime.SessionOptions()
options.intra_op_num_threads = 1
onnxruntime.InferenceSession(sys.argv[1], options).run(None, dict(numpy.load(sys.argv[2])))
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model", type=Path, help="as written by speed_models.py")
    parser.add_argument("--nnferry", type=Path, default=RELEASE_PROGRAM)
    parser.add_argument("--turns", type=int, default=5)
    options = parser.parse_args()

    model, inputs = str(options.model), str(options.model.with_suffix(".npz"))
    commands = {
        "nnferry": [str(options.nnferry.resolve()), "run", model, "--inputs", inputs, "--threads", "1"],
        "ONNX Runtime": [sys.executable, "-c", ONNX_RUNTIME, model, inputs],
        "Python and its imports alone": [sys.executable, "-c", IMPORTS],
    }
    best = fastest_of(commands, options.turns)
    their_seconds, their_peak = best["ONNX Runtime"]
    print("| Process | Seconds | Ratio | Peak MiB | Ratio |")
    print("|---|---:|---:|---:|---:|")
    for name, (seconds, peak) in best.items():
        of_time, of_peak = seconds / their_seconds, peak / their_peak
        print(f"| {name} | {seconds:.3f} | {of_time:.2f} | {peak:.0f} | {of_peak:.2f} |")
    print()


if __name__ == "__main__":
    main()
