"""Freeing a length keeps what a node meant, as ONNX Runtime shows, or a note names the node."""

import numpy as np
import onnx
import pytest

from judges.compare import assert_close
from judges.program import nnferry
from judges.runtime import run_onnxruntime


def free(folder, nodes, length="length"):
    constants = "int64[1] zero = {0}, int64[1] eight = {8}, int64[1] twelve = {12}, int64[1] back = {-8}, "
    constants += "int64[1] axis = {2}, int64 seven = {7}, int64[3] sizes = {1,2,16}, bool yes = {1}"
    text = f"g (float[1,2,8] x) => (float[?,?,?] y) <{constants}> {{ {nodes} }}"
    onnx.save(
        onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {text}'), folder / "fixed.onnx"
    )
    options = ["-o", folder / "freed.onnx", "--shape", f"x=1,2,{length}", "--no-verify"]
    result = nnferry("convert", folder / "fixed.onnx", *options)
    return [line for line in (result.stdout + result.stderr).splitlines() if line.startswith("note:")]


X = np.random.default_rng(0).random((1, 2, 20), np.float32)


@pytest.mark.parametrize(
    ("nodes", "expected"),
    [
        ("y = Slice(x, zero, twelve, axis)", X[..., :12]),
        ("far = Constant<value_ints=[9223372036854775807]>() y = Slice(x, back, far, axis)", X[..., -8:]),
        ("y = GlobalMaxPool(x)", X.max(axis=2, keepdims=True)),
    ],
)
def test_a_limit_of_the_model_stays(nodes, expected, tmp_path):
    assert free(tmp_path, nodes) == []
    assert_close(run_onnxruntime(tmp_path / "freed.onnx", {"x": X})["y"], expected)


POOL = "AveragePool<kernel_shape=[8], strides=[8]>(x)"
IN_BRANCH = (
    f"y = If(yes) <then_branch = a () => (p) {{ p = {POOL} }}, else_branch = b () => (q) {{ q = Neg(x) }}>"
)


@pytest.mark.parametrize(
    ("nodes", "length", "node", "words"),
    [
        ("y = Slice(x, zero, eight, axis)", "length", "'y' (Slice-", "runs to the end"),
        (f"y = {POOL}", "length", "'y' (AveragePool-", "no longer global"),
        (f"y = {POOL}", 16, "'y' (AveragePool-", "gives 2 results"),
        (IN_BRANCH, "length", "'p' (AveragePool-", "no longer global"),
        ("y = MaxPool<kernel_shape=[4], strides=[4]>(x)", 4, "'y' (MaxPool-", "now global"),
        ('y = Resize(x, "", "", sizes)', "length", "'y' (Resize-", "keeps the factor"),
        (
            "g = Gather<axis=2>(x, seven) y = Unsqueeze(g, axis)",
            "length",
            "'g' (Gather-",
            "no longer the last",
        ),
    ],
)
def test_a_changed_meaning_is_noted_by_node(nodes, length, node, words, tmp_path):
    (note,) = free(tmp_path, nodes, length)
    assert node in note
    assert words in note


def test_a_local_pool_needs_no_note(tmp_path):
    assert free(tmp_path, "y = MaxPool<kernel_shape=[2], strides=[2]>(x)") == []
