"""Loop, Scan and sequences against ONNX Runtime, with seeded attributes and sizes."""

import numpy as np
import onnx
import pytest

from judges.compare import assert_close
from judges.program import EXECUTORS, run_nnferry
from judges.runtime import run_onnxruntime


def assert_agrees(graph, opset, feeds, folder):
    model = onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": {opset}]> {graph}')
    onnx.save(model, folder / "model.onnx")
    expected = run_onnxruntime(model, feeds)
    for options in EXECUTORS.values():
        actual = run_nnferry(folder / "model.onnx", feeds, folder, *options)
        for name, value in expected.items():
            assert_close(actual[name], value, graph)


@pytest.mark.parametrize("condition", ["c", '""'])
@pytest.mark.parametrize("exports", [-1, 0, 2, 9])
@pytest.mark.parametrize("starts", [False, True])
def test_loop(condition, exports, starts, tmp_path):
    graph = f"""g (int64 k, bool c, float[2] x) => (float[?] y, float[?,2] history) <int64 last = {{3}}> {{
      y, history = Loop(k, {condition}, x) <body = b (int64 i, bool go, float[?] v)
          => (bool again, float[?] w, float[2] seen) {{
        again = Less(i, last)
        sum = ReduceSum(v)
        seen = Add(x, sum)
        w = Concat<axis=0>(v, seen)
      }}>
    }}"""
    feeds = {"k": np.array(exports), "c": np.array(starts), "x": np.float32([1, 2])}
    assert_agrees(graph, 16, feeds, tmp_path)


@pytest.mark.parametrize("seed", range(12))
def test_scan(seed, tmp_path):
    rng = np.random.default_rng(seed)
    opset = [9, 11, 16][seed % 3]
    read, written = rng.integers(0 if opset == 9 else -3, 3, 2)
    x = rng.random(rng.integers(1, 4, 3), dtype=np.float32)
    graph = f"""g (float[?,?] start, float[?,?,?] x) => (float[?,?] y, float[?,?,?] history) {{
      y, history = Scan(start, x) <num_scan_inputs = 1,
          scan_input_axes = [{read}], scan_input_directions = [{rng.integers(2)}],
          scan_output_axes = [{written}], scan_output_directions = [{rng.integers(2)}],
          body = b (float[?,?] v, float[?,?] term) => (float[?,?] w, float[?,?] seen) {{
        w = Sub(term, v)
        seen = Mul(w, term)
      }}>
    }}"""
    assert_agrees(graph, opset, {"start": x.sum(read), "x": x}, tmp_path)


@pytest.mark.parametrize("direction", [0, 1])
def test_scan_of_a_batch(direction, tmp_path):
    graph = f"""g (int64[2] lengths, float[2,2] start, float[2,3,2] x) => (float[2,2] y, float[2,3,2] all) {{
      y, all = Scan(lengths, start, x) <num_scan_inputs = 1, directions = [{direction}],
          body = b (float[2] v, float[2] term) => (float[2] w, float[2] seen) {{
        w = Sub(term, v)
        seen = Mul(w, term)
      }}>
    }}"""
    x = np.random.default_rng(0).random((2, 3, 2), dtype=np.float32)
    assert_agrees(graph, 8, {"lengths": np.array([2, 3]), "start": x.sum(1), "x": x}, tmp_path)


@pytest.mark.parametrize("split", [2, 7, [1, 0, 4]])
@pytest.mark.parametrize("position", [0, -1])
def test_sequence_edits(split, position, tmp_path):
    graph = """g (float[2,5] x, int64[] split, int64 position) => (float[2,?] y) {
      parts = SplitToSequence<axis=-1>(x, split)
      part = SequenceAt(parts, position)
      negated = Neg(part)
      longer = SequenceInsert(parts, negated, position)
      shorter = SequenceErase(longer)
      y = ConcatFromSequence<axis=1>(shorter)
    }"""
    x = np.arange(10, dtype=np.float32).reshape(2, 5)
    assert_agrees(graph, 13, {"x": x, "split": np.array(split), "position": np.array(position)}, tmp_path)
