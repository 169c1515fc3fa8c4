"""Measures the memory that the quantized models of models.py take, in the program and in Python.

It is the peak resident size of a process that runs the model, less that of one that runs a single Relu. So it
includes the activations, and the pages of nnferry's code that the model needs.
"""

import argparse
import re
import sys
import tempfile
from pathlib import Path

from bench.processes import RELEASE_PROGRAM, measure

ONE_RELU = '<ir_version: 8, opset_import: ["": 17]> g (float[1] x) => (float[1] y) { y = Relu(x) }'
IN_PYTHON = """
import sys, numpy, nnferry
session = nnferry.InferenceSession(sys.argv[1])
feeds = dict(numpy.load(sys.argv[2])) if sys.argv[2:] else {"x": [0]}
for _ in range(3):
    session.run(None, feeds)
"""


def peaks_mib(program: Path, model: Path, inputs: Path | None) -> list[float]:
    in_program = [program, "bench", model, "--runs", 2, *(["--inputs", inputs] if inputs else [])]
    in_python = [sys.executable, "-c", IN_PYTHON, model, *([inputs] if inputs else [])]
    return [measure(list(map(str, command))).peak_mib for command in (in_program, in_python)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="as written by models.py")
    parser.add_argument("pattern", nargs="?", default="-(ort|nncf|dynamic|4bit)", help="a regular expression")
    parser.add_argument("--program", type=Path, default=RELEASE_PROGRAM)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        smallest = Path(folder, "relu.onnxtxt")
        smallest.write_text(ONE_RELU)
        floors = peaks_mib(options.program, smallest, None)
    print("| Model | File, MiB | Program, MiB | Python, MiB |\n|---|--:|--:|--:|")
    for model in sorted(options.folder.glob("*.onnx")):
        if re.search(options.pattern, model.stem):
            peaks = peaks_mib(options.program, model, model.with_suffix(".npz"))
            sizes = [
                model.stat().st_size / 2**20,
                *(peak - floor for peak, floor in zip(peaks, floors, strict=True)),
            ]
            print("|", model.stem, "|", " | ".join(f"{size:.1f}" for size in sizes), "|", flush=True)


if __name__ == "__main__":
    main()
