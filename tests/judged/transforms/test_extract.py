"""`nnferry extract`, judged by onnx.checker and ONNX Runtime."""

import json

import numpy as np
import onnx
import pytest

from judges.compare import assert_close
from judges.mxnet.checkpoints import write_checkpoint
from judges.mxnet.two_layer_model import HIDDEN, WEIGHTS, X, two_layers
from judges.program import nnferry
from judges.runtime import run_onnxruntime

HEADER = '<ir_version: 8, opset_import: ["" : 17, "local" : 1, "vendor" : 1]>\n'
RESIDUAL = """g (float[N,2] x, bool c) => (float[N,2] y, float[N,2] side)
<float[2] w1 = {1, 2}, float[2] w2 = {3, 4}> {
  first = Mul(x, w1)  skip = local.Early(first)  hidden = Relu(skip)  side = Neg(first)
  scaled = Mul(hidden, w2)  late = local.Outer(scaled)
  y = If(c) <then_branch = a () => (float[N,2] sum) { sum = Add(late, skip) },
             else_branch = b () => (float[N,2] same) { same = Identity(late) }>
}
<domain: "local", opset_import: ["" : 17]> Early (a) => (b) { b = Neg(a) }
<domain: "local", opset_import: ["" : 17]> Inner (a) => (b) { b = Add(a, a) }
<domain: "local", opset_import: ["local" : 1]> Outer (a) => (b) { b = local.Inner(a) }"""
SPLIT = """g (float[N,2] x) => (float[N,1] y) {
  left, right = Split<axis = 1>(x)  y = Sub(left, right) }"""


def call(text, folder, options, status=0):
    (folder / "g.onnxtxt").write_text(HEADER + text)
    arguments = [folder / "g.onnxtxt", "-o", folder / "piece.onnx", "--json", *options.split()]
    return nnferry("extract", *arguments, status=status)


def cut(text, folder, options):
    report = json.loads(call(text, folder, options).stdout)
    piece = onnx.load(folder / "piece.onnx")
    onnx.checker.check_model(piece, full_check=True)
    return piece, report


def names(items):
    return [item.name for item in items]


def test_a_piece_keeps_only_what_it_needs(tmp_path):
    piece, report = cut(RESIDUAL, tmp_path, "--from hidden --to late")
    assert report["verdict"] == "passed"
    assert report["inputs"] == [{"name": "hidden", "type": "float[N,2]"}]
    assert report["outputs"] == [{"name": "late", "type": "float[N,2]"}]
    assert (names(piece.graph.initializer), names(piece.functions)) == (["w2"], ["Inner", "Outer"])
    assert_close(run_onnxruntime(piece, {"hidden": X})["late"], X * np.float32([6, 8]))


def test_two_pieces_make_the_whole(tmp_path):
    head, _ = cut(RESIDUAL, tmp_path, "--to hidden --to skip")
    tail, report = cut(RESIDUAL, tmp_path, "--from hidden --from skip --from c")
    assert (names(head.graph.input), names(tail.graph.output)) == (["x"], ["y"])
    assert "'side'" in report["notes"][0]
    taken = {"c": np.array(True)}
    expected = run_onnxruntime(onnx.parser.parse_model(HEADER + RESIDUAL), {"x": X} | taken)
    assert_close(run_onnxruntime(tail, run_onnxruntime(head, {"x": X}) | taken)["y"], expected["y"])


@pytest.mark.parametrize(
    ("options", "parts"),
    [
        ("--from hidden", ["--from 'skip'", "--from 'c'"]),
        ("--from late --to first", ["also needs 'first'"]),
        ("--from hiden", ["--from names", "did you mean 'hidden'"]),
        ("--to scaeld", ["--to names", "did you mean 'scaled'"]),
        ("--to sum", ["inside", "(If"]),
        ("", ["--from or --to"]),
    ],
)
def test_a_cut_that_cannot_be_made(options, parts, tmp_path):
    message = call(RESIDUAL, tmp_path, options, status=2).stderr
    assert all(part in message for part in parts), message
    assert not (tmp_path / "piece.onnx").exists()


def test_one_of_several_outputs_of_a_node(tmp_path):
    assert "--from 'right'" in call(SPLIT, tmp_path, "--from left", status=2).stderr
    piece, _ = cut(SPLIT, tmp_path, "--from left --from x")
    assert_close(run_onnxruntime(piece, {"left": X[:, 1:] * 3, "x": X})["y"], X[:, 1:] * 2)


def test_a_weight_becomes_an_input(tmp_path):
    piece, report = cut(RESIDUAL, tmp_path, "--from w1 --from x --to first")
    assert report["verdict"] == "passed"
    assert_close(run_onnxruntime(piece, {"w1": X[0], "x": X})["first"], X * X[0])


def test_sizes_that_the_piece_leaves_open_are_not_declared(tmp_path):
    text = """g (float[2,2] x) => (float[2,2] y) {
      sizes = Shape(x)  zeros = ConstantOfShape(sizes)  y = Add(x, zeros) }"""
    _, report = cut(text, tmp_path, "--from sizes --to zeros")
    assert report["outputs"] == [{"name": "zeros", "type": "float[?,?]"}]


def test_behind_an_unknown_operator(tmp_path):
    text = "g (float[2,2] x) => (float[2,2] y) <float[2,2] a> { a = vendor.Magic(x)  y = Relu(a) }"
    piece, report = cut(text, tmp_path, "--from a")
    assert "Magic" in report["not_verified"][0]
    assert_close(run_onnxruntime(piece, {"a": X})["y"], np.maximum(X, 0))
    assert "unknown" in call(text.replace("<float[2,2] a>", ""), tmp_path, "--from a", status=3).stderr


def test_an_output_that_nothing_defines(tmp_path):
    text = "g (float[2] x) => (float[2] y, float[2] absent) { a = Neg(x)  y = Relu(a) }"
    assert "nothing defines the output 'absent'" in call(text, tmp_path, "--from a", status=2).stderr


def test_a_false_declaration_fails_verification(tmp_path):
    text = """g (float[2,2] x) => (float[3] a, float[N] y) <int64[1] flat = {-1}> {
      found = NonZero(x)  real = Cast<to = 1>(found)  a = Reshape(real, flat)  y = Relu(a) }"""
    assert "'a'" in call(text, tmp_path, "--from a --to y", status=1).stderr


@pytest.mark.parametrize(
    ("options", "feeds", "expected"),
    [
        ("--from fc1 --to fwd@1", {"fc1_output": X}, np.maximum(X, 0)),
        ("--from data --to fc1_output", {"data": X}, HIDDEN),
        ("--from fwd@1 --from extra", {"extra": X, "fwd_output": X}, X @ WEIGHTS["arg:w2"].T + X),
    ],
)
def test_layers_of_a_checkpoint(options, feeds, expected, tmp_path):
    path = write_checkpoint(tmp_path, two_layers(), WEIGHTS)
    shapes = ["--shape", "data=2,2", "--shape", "extra=2,2"]
    nnferry("extract", path, "-o", tmp_path / "piece.onnx", *shapes, *options.split())
    (actual,) = run_onnxruntime(tmp_path / "piece.onnx", feeds).values()
    assert_close(actual, expected)
