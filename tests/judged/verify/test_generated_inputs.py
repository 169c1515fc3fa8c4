"""Generated inputs reach the values and sizes at which two models differ. ONNX Runtime confirms it."""

import numpy as np
import onnx
import onnx.parser
import pytest

from judges.program import nnferry
from judges.runtime import run_onnxruntime

HEADER = '<ir_version: 8, opset_import: ["" : 17, "ai.onnx.ml" : 3]> g '

# A model with a placeholder, what each of the two models puts there, and inputs that tell them apart.
PAIRS = {
    "Relu6 behind a division by 255": (
        """(float[N,4] x) => (float[N,1] y) <float k = {255}, float[4,1] w = {2,2,2,2}, float top = {BLANK}>
        { q = Div(x, k) c = MatMul(q, w) y = Min(c, top) }""",
        ("6", "1e30"),
        {"x": np.full((1, 4), 250, "f")},
    ),
    "sizes named None": (
        """(float[None,None,None] x) => (float[?,?,?] y) <int64[3] axes = {0,1,BLANK}>
        { s = Shape(x) t = Gather(s, axes) m = ReduceMean(x) y = Expand(m, t) }""",
        ("2", "1"),
        {"x": np.ones((1, 4, 6), "f")},
    ),
    "sizes of one name": (
        """(float[1,T] a, float[1,T] b) => (float[1,1] y)
        { s = Size(BLANK) n = Cast<to=1>(s) p = ReduceMax(a) q = ReduceMax(b) r = Add(p, q)
        y = Div(r, n) }""",
        ("a", "b"),
        {"a": np.ones((1, 4), "f"), "b": np.ones((1, 6), "f")},
    ),
    "a cap on the number of tokens": (
        """(int64[N,T] mask) => (float[N,1] y) <int64[1] axes = {1}, float most = {BLANK}>
        { f = Cast<to=1>(mask) s = ReduceSum(f, axes) y = Min(s, most) }""",
        ("200", "256"),
        {"mask": np.ones((1, 210), np.int64)},
    ),
    "a detour through int16": (
        "(int64[N,8] x) => (int64[N,8] y) { narrow = Cast<to=BLANK>(x) y = Cast<to=7>(narrow) }",
        ("6", "5"),
        {"x": np.full((1, 8), 40000, np.int64)},
    ),
    "a split of one feature in a tree": (
        """(float[N,3] x) => (float[N,1] y) { y = ai.onnx.ml.TreeEnsembleRegressor<n_targets=1,
        nodes_treeids=[0,0,0,0,0], nodes_nodeids=[0,1,2,3,4], nodes_featureids=[2,0,1,0,0],
        nodes_values=[755.0,0.0,BLANK,0.0,0.0], nodes_modes=["BRANCH_LEQ","LEAF","BRANCH_LEQ","LEAF","LEAF"],
        nodes_truenodeids=[1,0,3,0,0], nodes_falsenodeids=[2,0,4,0,0], target_treeids=[0,0,0],
        target_nodeids=[1,3,4], target_ids=[0,0,0], target_weights=[1.0,2.0,3.0]>(x) }""",
        ("13.0", "14.0"),
        {"x": np.array([[0, 13.5, 800]], "f")},
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_diff_needs_no_inputs(name, tmp_path):
    text, blanks, feeds = PAIRS[name]
    paths = [tmp_path / "first.onnx", tmp_path / "second.onnx"]
    for path, blank in zip(paths, blanks, strict=True):
        onnx.save(onnx.parser.parse_model(HEADER + text.replace("BLANK", blank)), path)
    first, second = (run_onnxruntime(path, feeds)["y"] for path in paths)
    assert not np.array_equal(first, second)
    nnferry("diff", *paths, status=1)
    nnferry("diff", *reversed(paths), status=1)
    nnferry("diff", paths[0], paths[0])
