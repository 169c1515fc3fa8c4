"""Measures how processor time and peak memory grow with the size and the nesting depth of a graph.

Prints two Markdown tables, and fails where the growth is not linear. It needs Linux and 8 GB of memory.
docs/performance.md describes the method.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from bench.processes import RELEASE_PROGRAM
from bench.scaling_models import NESTINGS, SHAPES

SIZES = (20_000, 200_000, 1_000_000)
LARGEST = ("chain", "fan")
DEPTHS = (4, 16, 64)
NESTED_NODES = 10_000
# Of the cost per node or level. Quadratic growth would give 10 at 200,000 nodes, and 16 at depth 64.
MAX_GROWTH = 3.0
COMMANDS = {
    "check": ["check"],
    "infer": ["infer"],
    "convert up": ["convert", "--opset", "21"],
    "convert down": ["convert", "--opset", "11"],
    "simplify": ["simplify"],
}


class Usage(NamedTuple):
    seconds: float
    megabytes: float


def measure(program: Path, command: list[str], model: Path) -> Usage:
    output = [] if command == ["check"] else ["-o", str(model.with_name("out.onnx"))]
    arguments = [str(program), *command, str(model), *output]
    with tempfile.TemporaryFile("w+") as printed:
        process = subprocess.Popen(arguments, stdout=printed, stderr=printed)
        _, process.returncode, usage = os.wait4(process.pid, 0)
        if process.returncode != 0:
            printed.seek(0)
            sys.exit(f"{' '.join(arguments)} failed: {printed.read(1000)}")
    return Usage(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)


def write_model(path: Path, shape: str, scale: int) -> None:
    path.write_text(SHAPES[shape](scale) if shape in SHAPES else NESTINGS[shape](NESTED_NODES, scale))


def growth(scales: list[int], costs: list[float]) -> float:
    """The largest cost per unit, as a multiple of that at the smallest scale."""
    per_unit = [cost / scale for cost, scale in zip(costs, scales, strict=True)]
    return max(per_unit[1:]) / per_unit[0]


def print_rows(program: Path, shape: str, scales: list[int], columns: int) -> list[str]:
    """Returns the rows that grow too fast."""
    missed = []
    with tempfile.TemporaryDirectory() as folder:
        models = [Path(folder, str(scale)) for scale in scales]
        # A child's peak memory starts at that of its parent, which must therefore stay small.
        with ProcessPoolExecutor(1) as writer:
            list(writer.map(write_model, models, [shape] * len(scales), scales))
        for name in ["convert up"] if shape.startswith("mxnet") else COMMANDS:
            usages = [measure(program, COMMANDS[name], model) for model in models]
            cells = [f"{usage.seconds:.2f} s, {usage.megabytes:.0f} MB" for usage in usages]
            cells += [""] * (columns - len(cells))
            of_time = growth(scales, [usage.seconds for usage in usages])
            of_memory = growth(scales, [usage.megabytes for usage in usages])
            print(f"| {shape} | {name} | {' | '.join(cells)} | {of_time:.2f} | {of_memory:.2f} |", flush=True)
            if max(of_time, of_memory) > MAX_GROWTH:
                missed.append(f"{name} on {shape}")
    return missed


def print_header(titles: list[str]) -> None:
    print(f"\n| Graph | Command | {' | '.join(titles)} | Growth of time | Of memory |")
    print("|---|---|" + "---:|" * (len(titles) + 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=RELEASE_PROGRAM)
    parser.add_argument("--shapes", nargs="+", choices=[*SHAPES, *NESTINGS], default=[*SHAPES, *NESTINGS])
    parser.add_argument("--sizes", nargs="+", type=int, default=SIZES)
    parser.add_argument(
        "--largest", nargs="*", choices=SHAPES, default=LARGEST, help="the shapes to run at the last size too"
    )
    options = parser.parse_args()

    missed = []
    print_header([f"{size:,} nodes" for size in options.sizes])
    for shape in filter(SHAPES.__contains__, options.shapes):
        sizes = options.sizes if shape in options.largest else options.sizes[:-1]
        missed += print_rows(options.program, shape, list(sizes), len(options.sizes))
    print_header([f"Depth {depth}" for depth in DEPTHS])
    for shape in filter(NESTINGS.__contains__, options.shapes):
        missed += print_rows(options.program, shape, list(DEPTHS), len(DEPTHS))
    if missed:
        sys.exit(f"grows more than {MAX_GROWTH:g} times as fast as linearly: {', '.join(missed)}")


if __name__ == "__main__":
    main()
