"""Converts twelve models for eight runtimes, with and without --python, and runs each result there.

Prints a line for each pair as it ends, and then a Markdown table. docs/runtimes.md describes the method.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from collections import Counter
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bench.processes import RELEASE_PROGRAM
from judges.paths import ROOT, RUNTIMES, SHARED
from judges.runtime import Values, run_onnxruntime
from judges.targets.real_runtimes import TARGETS, TOLERANCE_OF_INT8, fault_in_runtime

DEPLOY_MODELS = [
    *["conv_lstm", "sklearn_pipeline", "topk_detector", "llama", "vit"],
    *["swin", "convnext_v2", "mobilenet_v3", "segformer"],
]
HUB_MODELS = ["minilm", "minilm_q", "dinov2"]
MODES = ["profile", "python"]


class Result(StrEnum):
    RIGHT = "right"
    REFUSED = "refused"  # nnferry wrote nothing, and said so
    UNUSABLE = "UNUSABLE"  # nnferry succeeded, but the runtime does not give the original's outputs


class Case(NamedTuple):
    name: str
    model: Path
    feeds: Values
    expected: Values


def hub_feeds(name: str) -> Values:
    random = np.random.default_rng(0)
    if name == "dinov2":
        return {"pixel_values": random.normal(size=(1, 3, 224, 224)).astype(np.float32)}
    is_token = np.arange(16)[None] < 13
    return {
        "input_ids": random.integers(1000, 20000, (1, 16)) * is_token,
        "attention_mask": is_token.astype(np.int64),
        "token_type_ids": np.zeros((1, 16), np.int64),
    }


def load_case(name: str, hub: Path) -> Case:
    model = (hub if name in HUB_MODELS else SHARED / "corpus" / "deploy") / f"{name}.onnx"
    feeds = hub_feeds(name) if name in HUB_MODELS else dict(np.load(model.with_suffix(".npz")))
    return Case(name, model, feeds, run_onnxruntime(model, feeds))


def try_pair(case: Case, target: str, mode: str, options: argparse.Namespace) -> tuple[Result, str]:
    python = options.runtimes / target / "bin" / "python"
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder) / "model.onnx"
        command = [options.program, "convert", case.model, "-o", result, "--target", target]
        for name, values in case.feeds.items():
            command += ["--shape", f"{name}={','.join(map(str, values.shape))}"]
        if mode == "python":
            command += ["--python", python]
        done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
        if options.logs:
            (options.logs / f"{case.name}.{target}.{mode}.txt").write_text(done.stdout)
        if done.returncode != 0:
            return Result.REFUSED, f"status {done.returncode}: " + done.stdout.partition("\n")[0][:300]
        tolerance = TOLERANCE_OF_INT8 if case.name == "minilm_q" else 0
        fault = fault_in_runtime(target, python, result, case.feeds, case.expected, tolerance)
    return Result.UNUSABLE if fault else Result.RIGHT, fault


def print_table(mode: str, results: dict[tuple[str, str], Result], options: argparse.Namespace) -> None:
    print(f"\n{'With --python' if mode == 'python' else 'From the profile alone'}\n")
    print(f"| Model | {' | '.join(options.targets)} |\n|---|{'---|' * len(options.targets)}")
    for model in options.models:
        print(f"| {model} | {' | '.join(results[model, target] for target in options.targets)} |")
    counts = Counter(results.values())
    print(f"\nOf {len(results)}: " + ", ".join(f"{counts[result]} {result.lower()}" for result in Result))


def main() -> None:
    models = DEPLOY_MODELS + HUB_MODELS
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--models", nargs="+", choices=models, default=models)
    parser.add_argument("--targets", nargs="+", choices=TARGETS, default=TARGETS)
    parser.add_argument("--modes", nargs="+", choices=MODES, default=MODES)
    parser.add_argument("--program", type=Path, default=RELEASE_PROGRAM)
    parser.add_argument(
        "--runtimes",
        type=Path,
        default=RUNTIMES,
        help="has an environment for each target; missing ones are made",
    )
    parser.add_argument(
        "--hub",
        type=Path,
        default=ROOT / "build" / "models",
        help=f"has NAME.onnx for {', '.join(HUB_MODELS)}",
    )
    parser.add_argument("--logs", type=Path, help="a folder for what nnferry prints")
    options = parser.parse_args()

    missing = [name for name in HUB_MODELS if not (options.hub / f"{name}.onnx").exists()]
    if left_out := [name for name in options.models if name in missing]:
        print(f"{options.hub} lacks {', '.join(left_out)}, so the matrix is not whole.", file=sys.stderr)
        options.models = [name for name in options.models if name not in missing]
    if options.logs:
        options.logs.mkdir(parents=True, exist_ok=True)
    for target in options.targets:
        subprocess.run([ROOT / "tools" / "make_venv.sh", target, options.runtimes / target], check=True)

    results: dict[str, dict[tuple[str, str], Result]] = {mode: {} for mode in options.modes}
    for name in options.models:
        case = load_case(name, options.hub)
        for target in options.targets:
            for mode in options.modes:
                start = time.perf_counter()
                results[mode][name, target], remark = try_pair(case, target, mode, options)
                seconds = time.perf_counter() - start
                line = f"{name} {target} {mode}: {results[mode][name, target]} ({seconds:.0f} s) {remark}"
                print(line, file=sys.stderr, flush=True)
    for mode in options.modes:
        print_table(mode, results[mode], options)


if __name__ == "__main__":
    main()
