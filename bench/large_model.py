"""Measures converting and simplifying a 3 GB model, as whole processes, beside copying it.

Prints a Markdown table, and fails where a limit is missed. It needs Linux and 6 GB in the temporary folder.
docs/performance.md describes the method.
"""

import argparse
import array
import os
import random
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import onnx

from bench.processes import RELEASE_PROGRAM

WIDTH = 4096
MATRIX_BYTES = 4 * WIDTH * WIDTH
MAX_PRIVATE_BYTES = 500e6
MAX_OF_COPY = 2.0
MAX_OF_SIZE = 1.5


class Usage(NamedTuple):
    seconds: float
    private: int  # peak bytes that no file backs
    resident: int  # peak bytes, with the pages of mapped files


def write_model(path: Path, layers: int) -> int:
    """A chain of dense layers with distinct weights, as an exporter leaves them. Returns its size."""
    draw = random.Random(0)
    rows = array.array("f", [draw.gauss(0, WIDTH**-0.5) for _ in range(WIDTH * 16 + layers)]).tobytes()
    data = path.with_suffix(".data")
    lines, weights = [], []
    with data.open("wb") as file:
        for n in range(layers):
            for name, shape in {f"w{n}": [WIDTH, WIDTH], f"b{n}": [WIDTH]}.items():
                offset = file.tell()
                block = rows[4 * n :][: 4 * WIDTH * 16]
                file.write(block * (WIDTH // 16) if len(shape) == 2 else block[: 4 * WIDTH])
                weight = onnx.TensorProto(name=name, dims=shape, data_type=onnx.TensorProto.FLOAT)
                weight.data_location = onnx.TensorProto.EXTERNAL
                place = {"location": data.name, "offset": offset, "length": file.tell() - offset}
                for key, value in place.items():
                    weight.external_data.add(key=key, value=str(value))
                weights.append(weight)
            lines.append(f"p{n} = MatMul(x{n}, w{n})  s{n} = Add(p{n}, b{n})")
            lines.append(f"t{n} = Tanh(s{n})  x{n + 1} = Identity(t{n})")
    model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["" : 12]>
        large (float[batch,{WIDTH}] x0) => (float[batch,{WIDTH}] x{layers}) {{ {" ".join(lines)} }}""")
    model.graph.initializer.extend(weights)
    path.write_bytes(model.SerializeToString())
    return data.stat().st_size


def measure(command: list[str]) -> Usage:
    """Samples the memory, since the kernel keeps no peak of the private part."""
    start, peaks = time.perf_counter(), {"RssAnon": 0, "VmHWM": 0}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            for field, kibibytes in re.findall(r"(RssAnon|VmHWM):\s+(\d+)", status):
                peaks[field] = max(peaks[field], int(kibibytes) * 1024)
            time.sleep(0.002)
    if process.returncode != 0:
        raise RuntimeError(f"{' '.join(command)} failed")
    return Usage(time.perf_counter() - start, peaks["RssAnon"], peaks["VmHWM"])


def measure_writing(command: list[str], source: Path) -> Usage:
    """Starts with nothing left to flush, and removes what the command wrote beside `source`."""
    os.sync()
    usage = measure(command)
    for written in source.parent.glob("out.*"):
        written.unlink()
    return usage


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=RELEASE_PROGRAM)
    parser.add_argument("--gigabytes", type=float, default=3)
    parser.add_argument("--turns", type=int, default=5)
    options = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        source, result = Path(folder, "in.onnx"), f"{folder}/out.onnx"
        size = write_model(source, round(options.gigabytes * 1e9 / MATRIX_BYTES))
        convert = [str(options.program), "convert", str(source), "-o", result, "--opset", "21"]
        simplify = [str(options.program), "simplify", str(source), "-o", result]
        commands = {
            "cp": ["cp", "--reflink=never", str(source.with_suffix(".data")), result],
            "convert --no-verify": [*convert, "--no-verify"],
            "simplify --no-verify": [*simplify, "--no-verify"],
            "convert": convert,
            "simplify": simplify,
        }
        # A virtual machine is slow to give memory that it has not used lately, so the order must vary.
        draw = random.Random(0)
        orders = [draw.sample(list(commands), len(commands)) for _ in range(options.turns)]
        turns = [{name: measure_writing(commands[name], source) for name in order} for order in orders]

    print("| Command | Seconds | Of copying | Private MB | Resident MB | Of the model's size |")
    print("|---|---:|---:|---:|---:|---:|")
    missed = []
    for name in commands:
        seconds = min(turn[name].seconds for turn in turns)
        private = max(turn[name].private for turn in turns)
        resident = max(turn[name].resident for turn in turns)
        of_copy = seconds / min(turn["cp"].seconds for turn in turns)
        memory = f"{private / 1e6:.0f} | {resident / 1e6:.0f} | {resident / size:.2f}"
        print(f"| `{name}` | {seconds:.2f} | {of_copy:.2f} | {memory} |")
        is_light = private < MAX_PRIVATE_BYTES and of_copy < MAX_OF_COPY
        if resident > MAX_OF_SIZE * size or ("--no-verify" in name and not is_light):
            missed.append(name)
    if missed:
        sys.exit(f"over a limit: {', '.join(missed)}")


if __name__ == "__main__":
    main()
