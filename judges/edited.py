"""Applies edits with the program, and has the result accepted by onnx.checker and loaded by ONNX Runtime."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx

from judges.program import nnferry
from judges.runtime import Values, run_onnxruntime


@dataclass
class Edited:
    path: Path
    model: onnx.ModelProto
    report: dict[str, Any]

    def run(self, feeds: Values) -> Values:
        return run_onnxruntime(self.path, feeds)

    def operators(self) -> list[str]:
        return [node.op_type for node in self.model.graph.node]

    def findings(self, code: str) -> list[str]:
        found = (finding for finding in self.report["findings"] if finding["code"] == code)
        return [f"{finding['what']}; {finding['remedy']}" for finding in found]


def parse(graph: str, opset: int = 17, ir_version: int = 8) -> onnx.ModelProto:
    """`graph` is ONNX text from the graph's inputs on."""
    return onnx.parser.parse_model(f'<ir_version: {ir_version}, opset_import: ["": {opset}]> g {graph}')


def _saved(model: onnx.ModelProto | Path, folder: Path) -> Path:
    if isinstance(model, Path):
        return model
    onnx.save(model, folder / "in.onnx")
    return folder / "in.onnx"


def edit(
    model: onnx.ModelProto | Path, folder: Path, *options: object, verdict: str | None = "passed"
) -> Edited:
    path = folder / "out.onnx"
    report = json.loads(nnferry("convert", _saved(model, folder), "-o", path, "--json", *options).stdout)
    assert verdict in (None, report["verdict"]), report
    onnx.checker.check_model(path, full_check=True)
    return Edited(path, onnx.load(path), report)


def refusal(model: onnx.ModelProto | Path, folder: Path, *options: object, status: int = 2) -> str:
    """The message of a conversion that must fail and write nothing."""
    path = folder / "refused.onnx"
    message = nnferry("convert", _saved(model, folder), "-o", path, *options, status=status).stderr
    assert not list(folder.glob("refused*"))
    return message
