"""Times SmolLM2-135M as it generates text, in nnferry, ONNX Runtime and OpenVINO, from Python.

Each runtime gets a prompt and then one token at a time, in a plain loop that feeds each `present` output back
as a `past` input. The runtimes take turns in one process, and each one's fastest turn counts. All are fed the
tokens that ONNX Runtime chooses, so that their own choices and logits can be compared at every step.
"""

import argparse
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import judges.no_telemetry  # noqa: F401

import numpy as np
import onnx
import onnxruntime
import openvino

import nnferry
from bench.peers import Array
from bench.speed import print_row

Step = Callable[[dict[str, Array]], list[Any]]

# How far logits may differ, as a share of the largest. The 4-bit file lets runtimes round activations.
TOLERANCES = {"fp32": 1e-4, "int4": 0.2}


def open_nnferry(model: Path, threads: int) -> Step:
    session = nnferry.InferenceSession(model, nnferry.SessionOptions(intra_op_num_threads=threads))
    return lambda feeds: session.run(None, feeds)


def open_onnxruntime(model: Path, threads: int) -> Step:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4
    session = onnxruntime.InferenceSession(model, options)
    return lambda feeds: list(session.run(None, feeds))


def open_openvino(model: Path, threads: int) -> Step:
    settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": threads}
    request = openvino.Core().compile_model(model, "CPU", settings).create_infer_request()
    return lambda feeds: list(request.infer(feeds, share_inputs=True).values())


@dataclass
class Generation:
    milliseconds: float
    tokens: list[int]
    logits: Array


class Decoder:
    """The interface of a model from onnxruntime-genai's builder."""

    def __init__(self, model: Path, head_size: int) -> None:
        graph = onnx.load(model, load_external_data=False).graph
        self.pasts = [port.name.replace("present", "past_key_values") for port in graph.output[1:]]
        heads = graph.output[1].type.tensor_type.shape.dim[1].dim_value
        self.empty = np.zeros((1, heads, 0, head_size), np.float32)

    def generate(self, step: Step, prompt: list[int], count: int, given: list[int] | None) -> Generation:
        start = time.perf_counter()
        tokens: list[int] = []
        rows = []
        fresh, caches = prompt, [self.empty] * len(self.pasts)
        for index in range(count):
            feeds = dict(zip(self.pasts, caches, strict=True))
            feeds["input_ids"] = np.array([fresh], np.int64)
            feeds["attention_mask"] = np.ones((1, len(prompt) + index), np.int64)
            logits, *caches = step(feeds)
            rows.append(logits[0, -1])
            tokens.append(int(rows[-1].argmax()))
            fresh = [(given or tokens)[index]]
        return Generation((time.perf_counter() - start) * 1000, tokens, np.stack(rows))


def difference_of(actual: Generation, expected: Generation) -> float:
    return float(np.abs(actual.logits - expected.logits).max() / np.abs(expected.logits).max())


def compare(precision: str, threads: int, options: argparse.Namespace) -> bool:
    """Prints a row for each runtime, and returns whether nnferry agrees with ONNX Runtime."""
    model = options.folder / f"smollm2-{precision}" / "model.onnx"
    decoder = Decoder(model, head_size=64)
    prompt = np.random.default_rng(1).integers(1000, 30000, options.prompt).tolist()
    steps = {"ONNX Runtime": open_onnxruntime(model, threads), "nnferry": open_nnferry(model, threads)}
    expected = decoder.generate(steps["ONNX Runtime"], prompt, options.tokens, None)
    if not options.without_openvino:
        try:
            step = open_openvino(model, threads)
            decoder.generate(step, prompt, 2, None)
            steps["OpenVINO"] = step
        except RuntimeError as error:
            print(f"OpenVINO cannot run {model}: {error}", file=sys.stderr)
    turns: dict[str, list[Generation]] = {name: [] for name in steps}
    for _ in range(options.rounds):
        for name, step in steps.items():
            turns[name].append(decoder.generate(step, prompt, options.tokens, expected.tokens))
            time.sleep(0.1)  # until its threads have stopped spinning
    fastest = {name: min(turn.milliseconds for turn in turns[name]) for name in steps}
    for name in steps:
        last = turns[name][-1]
        same = sum(ours == theirs for ours, theirs in zip(last.tokens, expected.tokens, strict=True))
        print_row(
            precision,
            str(threads),
            name,
            f"{fastest[name]:.0f}",
            f"{fastest[name] / fastest['ONNX Runtime']:.2f}",
            f"{same} of {options.tokens}",
            f"{difference_of(last, expected):.1g}",
        )
    return difference_of(turns["nnferry"][-1], expected) <= TOLERANCES[precision]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="as written by models.py")
    parser.add_argument("--precisions", nargs="+", choices=list(TOLERANCES), default=list(TOLERANCES))
    parser.add_argument("--threads", nargs="+", type=int, default=[1, 2])
    parser.add_argument("--prompt", type=int, default=32, help="its length in tokens")
    parser.add_argument("--tokens", type=int, default=128, help="how many to generate")
    parser.add_argument("--rounds", type=int, default=3, help="turns that each runtime gets")
    parser.add_argument("--without-openvino", action="store_true")
    options = parser.parse_args()

    print_row(
        "Weights", "Threads", "Runtime", "ms", "Of ONNX Runtime's", "Same tokens", "Difference of logits"
    )
    print_row("---", "---:", "---", *["---:"] * 4)
    agreements = [
        compare(precision, threads, options)
        for precision in options.precisions
        for threads in options.threads
    ]
    if not all(agreements):
        sys.exit("nnferry's logits differ from ONNX Runtime's")


if __name__ == "__main__":
    main()
