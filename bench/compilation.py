"""Compiles models with nnferry, IREE and emx-onnx-cgen, and times the results beside nnferry's engine.

The folder holds NAME.onnx with its inputs in NAME.npz. All run on one thread, are called from Python and
take turns, and each one's fastest run counts. An output that differs from ONNX Runtime's stops the run.
"""

import argparse
import ctypes
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import judges.no_telemetry  # noqa: F401

import iree.runtime
import numpy as np

import nnferry
from bench.peers import Array, Run, feeds_of, times_ms
from bench.precision.speed import open_nnferry, open_onnxruntime
from bench.processes import RELEASE_PROGRAM
from bench.speed import print_row

TURNS = 5
SECONDS_PER_TURN = 0.3
TOOLS = Path(sys.executable).parent
IREE_OPTIONS = [
    "--iree-hal-target-device=local",
    "--iree-hal-local-target-device-backends=llvm-cpu",
    "--iree-llvmcpu-target-cpu=host",
    "--iree-opt-level=O3",
    "--iree-opt-data-tiling",
    "--iree-llvmcpu-stack-allocation-limit=1mib",
]


class Job(NamedTuple):
    model: Path
    fixed: Path  # with fixed shapes and simplified, which the peers need
    feeds: dict[str, Array]
    outputs: list[Array]  # to be filled
    folder: Path


class Compiled(NamedTuple):
    files: list[Path]
    code: Path | None  # the file whose .text counts
    load: Callable[[], Run]


def call(job: Job, *words: object) -> None:
    subprocess.run(list(map(str, words)), cwd=job.folder, check=True, capture_output=True)


def addresses(arrays: Any) -> list[ctypes.c_void_p]:
    return [ctypes.c_void_p(array.ctypes.data) for array in arrays]


def with_nnferry(job: Job) -> Compiled:
    shapes = [f"--shape={name}={','.join(map(str, array.shape))}" for name, array in job.feeds.items()]
    call(job, RELEASE_PROGRAM, "compile", job.model, "-o", ".", "--name", "net", *shapes)
    path = job.folder / "libnet.so"

    def load() -> Run:
        library = ctypes.CDLL(str(path))
        library.net_create.restype = ctypes.c_void_p
        model = ctypes.c_void_p(library.net_create(1))
        lists = [
            (ctypes.c_void_p * len(each))(*addresses(each)) for each in (job.feeds.values(), job.outputs)
        ]
        return lambda: [] if library.net_run(model, None, *lists) else job.outputs

    return Compiled([path], path, load)


def with_iree(job: Job) -> Compiled:
    call(job, TOOLS / "iree-import-onnx", job.fixed, "-o", "net.mlir")
    call(job, TOOLS / "iree-compile", "net.mlir", *IREE_OPTIONS, "-o", "net.vmfb")

    def load() -> Run:
        module = iree.runtime.load_vm_flatbuffer_file(str(job.folder / "net.vmfb"), driver="local-sync")
        function = module[module.vm_module.function_names[0].removesuffix("$async")]
        return lambda: [function(*job.feeds.values()).to_host()]

    return Compiled([job.folder / "net.vmfb"], None, load)


def with_emx(job: Job) -> Compiled:
    call(
        job,
        TOOLS / "emx-onnx-cgen",
        "compile",
        job.fixed,
        "net.c",
        "--model-name=net",
        "--large-weight-threshold=1",
    )
    call(job, "cc", "-O3", "-march=native", "-ffast-math", "-fPIC", "-c", "net.c")
    call(job, "cc", "-shared", "-s", "net.o", "-lm", "-o", "net.so")

    def load() -> Run:
        library = ctypes.CDLL(str(job.folder / "net.so"))
        library.net_load(bytes(job.folder / "net.bin"))
        arguments = addresses([*job.feeds.values(), *job.outputs])
        return lambda: (library.net(*arguments), job.outputs)[1]

    return Compiled([job.folder / "net.so", job.folder / "net.bin"], job.folder / "net.so", load)


COMPILERS = {"nnferry": with_nnferry, "IREE": with_iree, "emx-onnx-cgen": with_emx}


def code_kb(path: Path | None) -> str:
    if path is None:
        return ""
    sections = subprocess.check_output(["size", "-A", path], text=True)
    return f"{int(re.findall(r'^.text +([0-9]+)', sections, re.MULTILINE)[0]) / 1000:.0f}"


def compare(model: Path, folder: Path) -> None:
    feeds = feeds_of(model)
    runs = {"engine": open_nnferry(model, 1, "f32"), "ONNX Runtime": open_onnxruntime(model, 1, "f32")}
    expected = runs["ONNX Runtime"]()
    nnferry.simplify(
        model, folder / "fixed.onnx", opset=17, shapes={name: x.shape for name, x in feeds.items()}
    )
    figures = {}
    for name, compile_with in COMPILERS.items():
        job = Job(model, folder / "fixed.onnx", feeds, [np.zeros_like(each) for each in expected], folder)
        start = time.perf_counter()
        files, code, load = compile_with(job)
        seconds = time.perf_counter() - start
        size = sum(file.stat().st_size for file in files) / 1000
        figures[name] = [f"{seconds:.1f}", code_kb(code), f"{size:.0f}"]
        runs[name] = load()
        np.testing.assert_allclose(runs[name]()[0], expected[0], atol=1e-3 * np.abs(expected[0]).max())
    turns = [[min(times_ms(run, SECONDS_PER_TURN)) for run in runs.values()] for _ in range(TURNS)]
    fastest = dict(zip(runs, np.min(turns, axis=0), strict=True))
    for name, cells in figures.items():
        ratios = (f"{fastest[name] / fastest[other]:.2f}" for other in ("engine", "ONNX Runtime"))
        print_row(
            f"{model.stem}, {model.stat().st_size / 1000:.0f} kB",
            name,
            *cells,
            f"{fastest[name]:.3g}",
            *ratios,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="+", help="of models with one output")
    arguments = parser.parse_args()
    print_row(
        "Model",
        "Compiler",
        "Compiling, s",
        "Code, kB",
        "Files, kB",
        "Run, ms",
        "Of the engine's",
        "Of ONNX Runtime's",
    )
    print_row("---", "---", *["--:"] * 6)
    for name in arguments.names:
        with tempfile.TemporaryDirectory() as folder:
            compare(arguments.folder.resolve() / f"{name}.onnx", Path(folder))


if __name__ == "__main__":
    main()
