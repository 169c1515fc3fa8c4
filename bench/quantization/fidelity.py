"""Quantizes the models of models.py with no option but the samples, and judges the results in ONNX Runtime.

NNCF's default result is judged beside them. All times are for one thread, and the runtimes take turns.
"""

import argparse
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import judges.no_telemetry  # noqa: F401

import numpy as np
import onnxruntime

from bench.peers import Array, times_ms
from bench.precision.speed import open_nnferry, open_onnxruntime, open_openvino
from bench.processes import RELEASE_PROGRAM, measure_from_small_process
from bench.speed import print_row

TURNS = 3
SECONDS_PER_TURN = 0.1
EMBEDDINGS = ("minilm", "whisper")
VARIANTS = {"minilm": {"int8": [], "int4": ["--weights", "int4"]}}


def outputs_of(model: Path, samples: Path) -> Iterator[Any]:
    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model, options)
    for path in sorted(samples.glob("*.npz")):
        yield session.run(None, dict(np.load(path)))


def answers_of(model: Path, samples: Path) -> Array:
    """For each sample: the mean of its embeddings, or else its best classes."""
    if samples.parent.name in EMBEDDINGS:
        return np.concatenate([outputs[0].mean(axis=1) for outputs in outputs_of(model, samples)])
    return np.concatenate([outputs[0].argmax(axis=-1) for outputs in outputs_of(model, samples)])


def fidelity(actual: Array, expected: Array) -> str:
    if expected.dtype.kind == "i":
        return f"{100 * np.mean(actual == expected):.1f}%"
    cosines = (
        np.sum(actual * expected, axis=1) / np.linalg.norm(actual, axis=1) / np.linalg.norm(expected, axis=1)
    )
    return f"{cosines.mean():.4f}, {cosines.min():.3f}"


def fastest_times(original: Path, ours: Path, peers: Path | None) -> list[str]:
    pairs = [
        (open_nnferry, ours),
        (open_openvino, peers),
        (open_openvino, ours),
        (open_onnxruntime, ours),
        (open_onnxruntime, original),
    ]
    runs = []
    for open_runtime, model in pairs:
        if model and model != original:
            shutil.copyfile(original.with_suffix(".npz"), model.with_suffix(".npz"))
        runs.append(model and open_runtime(model, 1, "f32"))
    turns = [[min(times_ms(run, SECONDS_PER_TURN)) if run else np.nan for run in runs] for _ in range(TURNS)]
    return ["" if np.isnan(ms) else f"{ms:.3g}" for ms in np.min(turns, axis=0)]


def judge(original: Path, program: str) -> None:
    samples = original.with_suffix("")
    expected = answers_of(original, samples / "judged")
    peers = original.with_stem(f"{original.stem}-nncf")
    for variant, options in VARIANTS.get(original.stem, {"int8": []}).items():
        ours = original.with_stem(f"{original.stem}-{variant}")
        cost = measure_from_small_process(
            [
                program,
                "quantize",
                str(original),
                "-o",
                str(ours),
                "--inputs",
                str(samples / "given"),
                *options,
            ]
        )
        has_peer = peers.exists() and not options
        print_row(
            ours.stem,
            fidelity(answers_of(ours, samples / "judged"), expected),
            fidelity(answers_of(peers, samples / "judged"), expected) if has_peer else "",
            *fastest_times(original, ours, peers if has_peer else None),
            f"{cost.seconds:.1f}",
            f"{cost.peak_mib:.0f}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="as written by models.py")
    parser.add_argument("pattern", nargs="?", default="", help="which models, as a regular expression")
    parser.add_argument("--program", default=str(RELEASE_PROGRAM))
    options = parser.parse_args()
    times = ["In nnferry", "NNCF's in OpenVINO", "In OpenVINO", "In ONNX Runtime", "Float in ONNX Runtime"]
    print_row("Result", "Fidelity", "NNCF's", *(f"{name}, ms" for name in times), "Quantizing, s", "MiB")
    print_row("---", *["---:"] * 9)
    for model in sorted(options.folder.glob("*.onnx")):
        if "-" not in model.stem and re.search(options.pattern, model.stem):
            judge(model, options.program)


if __name__ == "__main__":
    main()
