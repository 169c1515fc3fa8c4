"""Times the models of a folder in nnferry, ONNX Runtime and OpenVINO, from Python.

The runtimes take turns in one process, and each one's fastest run counts. The error is the root mean square
difference from the float model in ONNX Runtime, over the root mean square of that output.
"""

import argparse
import re
import statistics
from collections.abc import Callable
from pathlib import Path

import judges.no_telemetry  # noqa: F401

import numpy as np
import onnxruntime
import openvino

import nnferry
from bench.peers import Array, Run, feeds_of, times_ms
from bench.speed import print_row


def open_nnferry(model: Path, threads: int, precision: str) -> Run:
    options = nnferry.SessionOptions()
    options.intra_op_num_threads = threads
    options.precision = "bf16" if precision == "bf16" else "f32"
    session, feeds = nnferry.InferenceSession(model, options), feeds_of(model)
    return lambda: session.run(None, feeds)


def open_onnxruntime(model: Path, threads: int, _precision: str) -> Run:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    options.add_session_config_entry("session.force_spinning_stop", "1")  # or it slows the next turn
    session, feeds = onnxruntime.InferenceSession(model, options), feeds_of(model)
    return lambda: list(session.run(None, feeds))


def open_openvino(model: Path, threads: int, precision: str) -> Run:
    settings = {"INFERENCE_PRECISION_HINT": precision, "INFERENCE_NUM_THREADS": threads}
    if model.stem.endswith("-4bit"):
        # It would round the activations to 8 bits, which only a file with `accuracy_level` 4 allows.
        settings["DYNAMIC_QUANTIZATION_GROUP_SIZE"] = 0
    core, feeds = openvino.Core(), feeds_of(model)
    network = core.read_model(model)
    network.reshape({name: list(array.shape) for name, array in feeds.items()})
    request = core.compile_model(network, "CPU", settings).create_infer_request()
    return lambda: list(request.infer(feeds, share_inputs=True, share_outputs=True).values())


RUNTIMES: dict[str, Callable[[Path, int, str], Run]] = {
    "nnferry": open_nnferry,
    "ONNX Runtime": open_onnxruntime,
    "OpenVINO": open_openvino,
}


def error_of(actual: Array, expected: Array) -> float:
    return float(np.linalg.norm(actual - expected) / np.linalg.norm(expected))


def open_unless_refused(runtime: str, model: Path, options: argparse.Namespace) -> Run | None:
    """OpenVINO cannot read every model in ONNX Runtime's QOperator format."""
    try:
        return RUNTIMES[runtime](model, options.threads, options.precision)
    except Exception:
        if runtime != "OpenVINO":
            raise
        return None


def compare(model: Path, options: argparse.Namespace) -> float:
    """Prints a row, and returns nnferry's time over that of the faster peer."""
    original = model.with_stem(model.stem.split("-")[0])
    expected = open_onnxruntime(original, 1, "f32")()[0]
    runs = [open_unless_refused(name, model, options) for name in RUNTIMES]
    errors = [f"{error_of(run()[0], expected):.2g}" if run else "refused" for run in runs]
    turns = [
        [min(times_ms(run, options.seconds)) if run else np.inf for run in runs]
        for _ in range(options.rounds)
    ]
    ours, *peers = np.min(turns, axis=0)
    ratio = float(ours / min(peers))
    print_row(model.stem, *(f"{ms:.3g}" for ms in (ours, *peers)), f"{ratio:.2f}", *errors)
    return ratio


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="as written by models.py or exports/models.py")
    parser.add_argument("pattern", nargs="?", help="which models, as a regular expression")
    parser.add_argument("--precision", choices=["f32", "bf16"], default="f32", help="ONNX Runtime ignores it")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--rounds", type=int, default=3, help="turns that each runtime gets")
    parser.add_argument("--seconds", type=float, default=0.15, help="the length of a turn")
    options = parser.parse_args()
    pattern = options.pattern or ("^[^-]*$" if options.precision == "bf16" else "-")
    models = [path for path in sorted(options.folder.glob("*.onnx")) if re.search(pattern, path.stem)]
    if not models:
        parser.error(f"no model in {options.folder} matches")

    print_row(
        "Model", *(f"{name}, ms" for name in RUNTIMES), "Ratio", *(f"{name}, error" for name in RUNTIMES)
    )
    print_row("---", *["---:"] * 7)
    mean = statistics.geometric_mean([compare(model, options) for model in models])
    print_row("Geometric mean", "", "", "", f"{mean:.2f}", "", "", "")


if __name__ == "__main__":
    main()
