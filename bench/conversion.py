"""Measures moving ResNet-50 to another opset, as whole processes, in nnferry and in the onnx package.

Prints a Markdown table. docs/performance.md describes the method.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]

# In a process of its own, since a child's peak memory starts at that of its parent.
BUILD = "import sys, onnx, networks; onnx.save(networks.resnet50(), sys.argv[1])"
ONNX_CONVERTER = """
import sys, onnx.version_converter
onnx.save(onnx.version_converter.convert_version(onnx.load(sys.argv[1]), int(sys.argv[3])), sys.argv[2])
"""


def measure(command: list[str]) -> tuple[float, float]:
    """Seconds and peak resident MiB."""
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        raise RuntimeError(f"{command[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss / 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=ROOT / "build" / "release" / "nnferry")
    parser.add_argument("--opsets", nargs="+", default=["15", "21", "23"])
    parser.add_argument("--turns", type=int, default=5)
    options = parser.parse_args()

    print("| To opset | Converter | Seconds | Of onnx's | Peak MiB | Of onnx's |")
    print("|---|---|---:|---:|---:|---:|")
    with tempfile.TemporaryDirectory() as folder:
        source, result = f"{folder}/in.onnx", f"{folder}/out.onnx"
        subprocess.run([sys.executable, "-c", BUILD, source], cwd=ROOT / "bench", check=True)
        for opset in options.opsets:
            convert = [str(options.program), "convert", source, "-o", result, "--opset", opset]
            commands = {
                "onnx": [sys.executable, "-c", ONNX_CONVERTER, source, result, opset],
                "nnferry": convert,
                "nnferry `--no-verify`": [*convert, "--no-verify"],
            }
            turns = [{name: measure(call) for name, call in commands.items()} for _ in range(options.turns)]
            best = {name: min(turn[name] for turn in turns) for name in commands}
            for name, (seconds, peak) in best.items():
                of_time, of_peak = seconds / best["onnx"][0], peak / best["onnx"][1]
                print(f"| {opset} | {name} | {seconds:.2f} | {of_time:.2f} | {peak:.0f} | {of_peak:.2f} |")


if __name__ == "__main__":
    main()
