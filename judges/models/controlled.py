"""Small models whose control flow or output sizes depend on the data, each with inputs for every path."""

import numpy as np
import onnx


def parse(text: str, opset: int = 17) -> onnx.ModelProto:
    return onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["": {opset}]>\n{text}')


def _floats(seed: int, *shape: int) -> np.ndarray:
    return np.random.default_rng(seed).uniform(-1, 1, shape).astype("f")


def _boxes(seed: int) -> dict[str, np.ndarray]:
    corners = _floats(seed, 1, 40, 2)
    return {"boxes": np.concatenate([corners, corners + 0.8], axis=2), "scores": _floats(seed + 1, 1, 2, 40)}


CASES = {
    "if": (
        """g (float[2,3] x, bool c) => (float[2,3] y) {
          t = Tanh(x)
          y = If(c) <then_branch = a () => (float[2,3] p) { p = Mul(t, x) },
                     else_branch = b () => (float[2,3] q) { q = Sub(x, t) }>
        }""",
        [{"x": _floats(1, 2, 3), "c": np.array(choice)} for choice in (True, False)],
    ),
    "loop that swaps its values": (
        """g (float[4] x, int64 n) => (float[4] y, float[4] z) {
          t = Sigmoid(x)
          y, z = Loop(n, "", x, t) <body = b (int64 i, bool c, float[4] u, float[4] v)
            => (bool d, float[4] p, float[4] q) {
            d = Identity(c)
            s = Add(v, t)
            p = Tanh(s)
            q = Identity(u)
          }>
        }""",
        [{"x": _floats(2, 4), "n": np.array(count)} for count in (0, 1, 5)],
    ),
    "loop that ends early": (
        """g (float[3] x) => (float[3] y, float[?,3] rows)
          <int64 most = {9}, bool go = {1}, float limit = {4}> {
          y, rows = Loop(most, go, x) <body = b (int64 i, bool c, float[3] u)
            => (bool d, float[3] p, float[3] row) {
            p = Add(u, u)
            row = Neg(p)
            top = ReduceMax<keepdims = 0>(p)
            d = Less(top, limit)
          }>
        }""",
        [{"x": np.float32([value, 0, -1])} for value in (3, 0.3, 0)],
    ),
    "scan backwards": (
        """g (float[2] s, float[2,5] x) => (float[2] last, float[5,2] all) {
          last, all = Scan(s, x) <num_scan_inputs = 1, scan_input_axes = [1], scan_input_directions = [1],
            body = b (float[2] u, float[2] v) => (float[2] p, float[2] q) {
              m = Mul(u, v)
              p = Add(m, v)
              q = Relu(p)
            }>
        }""",
        [{"s": _floats(3, 2), "x": _floats(4, 2, 5)}],
    ),
    "nonzero and gather": (
        """g (float[3,4] x) => (int64[2,?] where, float[?] kept) <float zero = {0}> {
          positive = Greater(x, zero)
          where = NonZero(positive)
          places = Transpose(where)
          found = GatherND(x, places)
          kept = Exp(found)
        }""",
        [{"x": _floats(5, 3, 4) + shift} for shift in (0, 2, -2)],
    ),
    "a mask that removes what would fail": (
        """g (int64[4] x) => (float[?] found, int64[?] ratios)
          <int64 ignored = {-100}, int64 top = {100}, int64[1] axis = {1}, float[3] table = {5, 6, 7}> {
          is_ignored = Equal(x, ignored)
          mask = Not(is_ignored)
          where = NonZero(mask)
          places = Transpose(where)
          flat = Squeeze(places, axis)
          kept = Gather(x, flat)
          found = Gather(table, kept)
          shifted = Add(kept, top)
          more = Add(top, top)
          ratios = Div(more, shifted)
        }""",
        [{"x": np.int64(values)} for values in ([-100, 1, 2, -100], [-100] * 4, [0, 1, 2, 0])],
    ),
    "a reshape of selected rows": (
        """g (float[5,4] x, bool[5] mask) => (float[?,2,2] y) <int64[3] shape = {-1, 2, 2}> {
          where = NonZero(mask)
          places = Transpose(where)
          rows = GatherND(x, places)
          y = Reshape(rows, shape)
        }""",
        [{"x": _floats(9, 5, 4), "mask": np.array(mask, bool)} for mask in ([0, 1, 0, 1, 1], [0] * 5)],
    ),
    "a list that a loop fills": (
        """g (float[2] x) => (float[3,2] y) <int64 steps = {3}, bool go = {1}> {
          none = SequenceEmpty()
          last, all = Loop(steps, go, x, none) <body = b (int64 i, bool c, float[2] u, seq(float[2]) s)
            => (bool d, float[2] v, seq(float[2]) t) {
            d = Identity(go)
            v = Tanh(u)
            t = SequenceInsert(s, v)
          }>
          y = ConcatFromSequence<axis = 0, new_axis = 1>(all)
        }""",
        [{"x": _floats(10, 2)}],
    ),
    "a threshold and then suppression": (
        """g (float[40,4] boxes, float[40] scores) => (float[?,4] kept)
          <float least = {0.5}, int64[1] most = {40}, float[1] overlap = {0.3}, int64 column = {2},
           int64[1] one = {0}, int64[2] two = {0, 1}> {
          mask = Greater(scores, least)
          where = NonZero(mask)
          places = Transpose(where)
          good = GatherND(boxes, places)
          good_scores = GatherND(scores, places)
          b = Unsqueeze(good, one)
          s = Unsqueeze(good_scores, two)
          chosen = NonMaxSuppression(b, s, most, overlap)
          indices = Gather<axis = 1>(chosen, column)
          kept = Gather(good, indices)
        }""",
        [{"boxes": _boxes(11)["boxes"][0], "scores": _floats(12, 40) + shift} for shift in (0, 2, -2)],
    ),
    "suppression": (
        """g (float[1,40,4] boxes, float[1,2,40] scores) => (int64[?,3] chosen)
          <int64[1] most = {6}, float[1] overlap = {0.3}, float[1] least = {0.7}> {
          chosen = NonMaxSuppression(boxes, scores, most, overlap, least)
        }""",
        [_boxes(6), _boxes(8), _boxes(6) | {"scores": np.zeros((1, 2, 40), "f")}],
    ),
}
