"""The help texts, and the messages for common mistakes."""

import json
import re
import shlex

import numpy as np
import onnx
import pytest

from judges.models.small_classifier import small_classifier
from judges.paths import ROOT
from judges.program import nnferry

COMMANDS = [
    "convert",
    "simplify",
    "quantize",
    "compile",
    "diff",
    "infer",
    "extract",
    "run",
    "bench",
    "inspect",
    "check",
    "targets",
    "ops",
]
MODEL = """<ir_version: 8, opset_import: ["": 17]>
g (float[N,3,H,W] data) => (float[N,3,H,W] logits) { features = Relu(data) logits = Neg(features) }"""
PAIR = """<ir_version: 8, opset_import: ["": 17]>
g (float[N] left, float[N] right) => (float[N] sum) { sum = Add(left, right) }"""


@pytest.fixture
def folder(tmp_path):
    """Holds the files that the examples name."""
    for name in ["model.onnx", "converted.onnx"]:
        onnx.save(onnx.parser.parse_model(MODEL), tmp_path / name)
    (tmp_path / "pair.onnxtxt").write_text(PAIR)
    nodes = [{"op": "null", "name": "data", "inputs": []}, {"op": "relu", "name": "y", "inputs": [[0, 0, 0]]}]
    graph = {"nodes": nodes, "arg_nodes": [0], "heads": [[1, 0, 0]]}
    (tmp_path / "model-symbol.json").write_text(json.dumps(graph))
    data = np.arange(-6, 6, dtype=np.float32).reshape(1, 3, 2, 2)
    np.savez(tmp_path / "in.npz", data=data)
    np.savez(tmp_path / "recorded.npz", logits=-np.maximum(data, 0))
    classifier, rows = small_classifier()
    onnx.save(classifier, tmp_path / "float.onnx")
    np.savez(tmp_path / "samples.npz", x=rows)
    return tmp_path


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_each_help_fits_a_terminal_and_its_example_works(folder, command):
    page = nnferry(*command.split(), "--help").stdout
    assert max(map(len, page.splitlines())) <= 80
    assert nnferry("help", *command.split()).stdout == page
    assert json.loads(nnferry(*command.split(), "--help", "--json").stdout) == {"help": page}
    example = shlex.split(re.search(rf"Example:\n  nnferry ({command}.*)", page)[1])
    assert nnferry(*example, cwd=folder).stdout
    assert json.loads(nnferry("--json", *example, cwd=folder).stdout)


def test_no_arguments_give_the_commands():
    listing = nnferry(status=2).stderr.split("Commands:\n")[1].split("\n\n")[0]
    assert re.findall(r"^  (\w+)", listing, re.MULTILINE) == COMMANDS


@pytest.mark.parametrize(
    ("call", "answer"),
    [
        ("conver model.onnx", "did you mean 'convert'?"),
        ("help chekc", "did you mean 'check'?"),
        ("launch", "the commands are convert, simplify"),
        ("model.onnx", "`nnferry inspect model.onnx`"),
        ("--opset 9 convert model.onnx -o out.onnx", "put a command first"),
        ("convert model.onnx out.onnx", "name the output with -o"),
        ("convert model.onnx --ouput out.onnx", "did you mean '--output'?"),
        ("convert model.onnx -o out.onnx --opsett=9", "did you mean '--opset'?"),
        ("convert model.onnx -o out.onnx --opset 99", "not a whole number from 7 to"),
        ("convert model.onnx -o out.onnx --without Gleu", "did you mean 'Gelu'?"),
        ("convert model.onnx -o out.onnx --without com.microsfot", "did you mean 'com.microsoft'?"),
        ("simplify model.onnx -o out.onnx --skip gemn", "did you mean 'gemm'?"),
        ("simplify model.onnx -o out.onnx --max-growth 1MB", "plain number of bytes"),
        ("quantize model.onnx -o out.onnx", "--inputs is required"),
        ("quantize model.onnx out.onnx --inputs in.npz", "name the output with -o"),
        ("quantize model.onnx -o out.onnx --inputs in.npy", "did you mean 'in.npz'?"),
        ("quantize model.onnx -o out.onnx --inputs in.npz --weights 4", "not one of int8, int4"),
        ("quantize model.onnx -o out.onnx --inputs in.npz --measure top1", "classes, embedding, values"),
        ("quantize model.onnx -o out.onnx --inputs in.npz --tolerance 1%", "write 1% as 0.01"),
        ("check model.onnx --shape 1 3 8 8", "commas"),
        ("check model-symbol.json --dtype flaot32", "did you mean 'float32'?"),
        ("check pair.onnxtxt --shape rihgt=2", "did you mean 'right'?"),
        ("check model.onx", "did you mean 'model.onnx'?"),
        ("diff model.onnx ./converted", "did you mean 'converted.onnx'?"),
        ("run model.onnx --input in.npz", "did you mean '--inputs'?"),
        ("run model.onnx --inputs in.npy", "did you mean 'in.npz'?"),
        ("inspect model.onnx --graph g.dot --around featrues", "did you mean 'features'?"),
        ("inspect model.onnx --around features", "requires --graph"),
        ("inspect model.onnx --graph g.jpg", ".svg, .png, .pdf or .dot"),
        ("ops onx", "neither onnx nor mxnet"),
    ],
)
def test_a_mistake_gets_its_remedy(folder, call, answer):
    result = nnferry(*call.split(), "--json", status=2, cwd=folder)
    assert answer in result.stderr
    (error,) = json.loads(result.stdout)["errors"]
    assert answer in error["what"] + error["remedy"]


def test_a_mistyped_key_of_an_archive_gets_a_suggestion(tmp_path):
    digits = ROOT / "examples" / "digits"
    np.savez(tmp_path / "in.npz", dat=np.zeros((1, 1, 8, 8), np.float32))
    np.savez(tmp_path / "out.npz", softmax=np.zeros((1, 10), np.float32))
    assert "did you mean 'data'?" in nnferry("run", digits, "--inputs", tmp_path / "in.npz", status=2).stderr
    options = ["--inputs", digits / "inputs.npz", "--expect", tmp_path / "out.npz"]
    assert "did you mean 'softmax_output'?" in nnferry("run", digits, *options, status=2).stderr
