"""Measures converting ResNet-50 to another opset, as whole processes, in nnferry and in the onnx package.

Prints a Markdown table. docs/performance.md describes the method.
"""

import argparse
import sys
import tempfile
from pathlib import Path

from bench.processes import RELEASE_PROGRAM, fastest_of, write_resnet50

ONNX_CONVERTER = """
import sys, onnx.version_converter
onnx.save(onnx.version_converter.convert_version(onnx.load(sys.argv[1]), int(sys.argv[3])), sys.argv[2])
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=RELEASE_PROGRAM)
    parser.add_argument("--opsets", nargs="+", default=["15", "21", "23"])
    parser.add_argument("--turns", type=int, default=5)
    options = parser.parse_args()

    print("| To opset | Converter | Seconds | Of onnx's | Peak MiB | Of onnx's |")
    print("|---|---|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        source, result = f"{folder}/in.onnx", f"{folder}/out.onnx"
        write_resnet50(source)
        for opset in options.opsets:
            convert = [str(options.program), "convert", source, "-o", result, "--opset", opset]
            commands = {
                "onnx": [sys.executable, "-c", ONNX_CONVERTER, source, result, opset],
                "nnferry": convert,
                "nnferry `--no-verify`": [*convert, "--no-verify"],
            }
            best = fastest_of(commands, options.turns)
            for name, (seconds, peak) in best.items():
                of_time, of_peak = seconds / best["onnx"][0], peak / best["onnx"][1]
                print(f"| {opset} | {name} | {seconds:.2f} | {of_time:.2f} | {peak:.0f} | {of_peak:.2f} |")


if __name__ == "__main__":
    main()
