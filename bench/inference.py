"""Measures how much shape inference resolves, in nnferry and in the onnx package.

Prints a Markdown table. docs/correctness.md describes the method.
"""

import argparse
import subprocess
import tempfile
from collections import defaultdict
from pathlib import Path

import onnx

from bench.processes import RELEASE_PROGRAM
from judges.backend.suite import suite_cases
from judges.models.corpus import corpus_models
from judges.shapes import coverage

TOOLS = ("nnferry", "onnx")


def infer_with(tool: str, model: onnx.ModelProto, program: Path) -> onnx.ModelProto:
    if tool == "onnx":
        try:
            return onnx.shape_inference.infer_shapes(model, data_prop=True)
        except onnx.shape_inference.InferenceError:
            return model
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "model.onnx"
        onnx.save(model, path)
        subprocess.run([program, "infer", path, "-o", path], check=True, capture_output=True)
        return onnx.load(path)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=Path, default=RELEASE_PROGRAM)
    program = parser.parse_args().program

    rows: dict[str, dict[str, coverage.Share]] = defaultdict(lambda: defaultdict(coverage.Share))
    for trial in (trial for case in suite_cases() for trial in coverage.suite_trials(case)):
        for tool in TOOLS:
            verdicts = coverage.resolved_output_sizes(infer_with(tool, trial.model, program), trial)
            rows["Suite's output sizes, all forms"][tool].add(verdicts)
            rows[f"Suite's output sizes, {trial.form}"][tool].add(verdicts)
    for trial in (trial for entry in corpus_models() for trial in coverage.corpus_trials(entry)):
        for tool in TOOLS:
            verdicts = coverage.resolved_values(infer_with(tool, trial.model, program))
            rows[f"Corpus values, {trial.form}"][tool].add(verdicts)

    print(f"| Resolved | Of | nnferry | onnx {onnx.__version__} |\n|---|---:|---:|---:|")
    for name, shares in rows.items():
        figures = " | ".join(f"{shares[tool].percent:.1f}%" for tool in TOOLS)
        print(f"| {name} | {shares['nnferry'].total:,} | {figures} |")


if __name__ == "__main__":
    main()
