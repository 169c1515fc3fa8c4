"""Sizes that share a name may differ in a run. ONNX Runtime's run of the original says what is right."""

import numpy as np
import onnx
import pytest

from judges.compare import assert_close
from judges.program import EXECUTORS, nnferry, run_nnferry
from judges.shapes.coverage import declared_types
from judges.shapes.declarations import exposed, open_session, try_run

WEIGHTS = """<int64 one = {1}, int64[1] i0 = {0}, int64[1] i1 = {1}, int64[1] i2 = {2}, int64[1] i3 = {3},
              int64[1] rest = {-1}, int64 zero = {0}>"""

# Each graph, with the shapes of its inputs in runs that the original accepts. S stands for the shared name.
GRAPHS = {
    "upsampling": (
        """(float[S,3,S,S] a) => (float[?,?,?,?] y) {
          s = Shape(a)  n = Gather(s, i0)  h = Gather(s, i2)  w = Gather(s, i3)
          h2 = Mul(h, i2)  w2 = Mul(w, i2)  sizes = Concat<axis=0>(n, i3, h2, w2)
          y = Resize(a, , , sizes) }""",
        [[(1, 3, 4, 6)], [(2, 3, 2, 2)]],
    ),
    "two means": (
        """(float[batch,S,8] a, float[batch,S,8] b) => (float[batch,8] y) {
          sa = Shape(a)  na = Gather(sa, i1)  fa = Cast<to=1>(na)  ta = ReduceSum<keepdims=0>(a, i1)
          sb = Shape(b)  nb = Gather(sb, i1)  fb = Cast<to=1>(nb)  tb = ReduceSum<keepdims=0>(b, i1)
          ma = Div(ta, fa)  mb = Div(tb, fb)  y = Mul(ma, mb) }""",
        [[(2, 5, 8), (2, 7, 8)], [(1, 5, 8), (3, 2, 8)]],
    ),
    "expand": (
        "(float[S,4] a, float[S,4] b) => (float[S,4] y) { s = Shape(b)  e = Expand(a, s)  y = Relu(e) }",
        [[(1, 4), (3, 4)], [(3, 4), (1, 4)]],
    ),
    "slice to the other": (
        """(float[S,4] a, float[S,4] b) => (float[?,4] y) {
          s = Shape(b)  n = Gather(s, i0)  part = Slice(a, i0, n, i0)  y = Relu(part) }""",
        [[(5, 4), (3, 4)], [(3, 4), (3, 4)]],
    ),
    "reshape to the other": (
        "(float[S,S] a, float[S,S] b) => (float[S,S] y) { s = Shape(b)  r = Reshape(a, s)  y = Add(r, b) }",
        [[(2, 6), (3, 4)]],
    ),
    "swapped sizes": (
        """(float[S,S] a) => (float[S,S] y) {
          t = Transpose(a)  s = Shape(t)  r = Reshape(a, s)  y = Add(r, t) }""",
        [[(2, 3)]],
    ),
    "maximum": (
        "(float[S,4] a, float[S,4] b) => (float[S,4] y) { y = Max(a, b) }",
        [[(1, 4), (3, 4)], [(3, 4), (1, 4)]],
    ),
    "einsum": (
        """(float[2,S] a, float[S,3] b) => (float[2,3] y) { y = Einsum<equation="ij,jk->ik">(a, b) }""",
        [[(2, 1), (4, 3)], [(2, 4), (4, 3)]],
    ),
    "branch on equal sizes": (
        """(float[S] a, float[S] b) => (float[?] y) {
          sa = Shape(a)  sb = Shape(b)  same = Equal(sa, sb)
          y = If(same) <then_branch = t () => (float[?] r) { r = Add(a, b) },
                        else_branch = e () => (float[?] r) { r = Concat<axis=0>(a, b) }> }""",
        [[(2,), (3,)], [(3,), (3,)]],
    ),
    "branch to either": (
        """(float[S] a, float[S] b) => (float[S] y) {
          total = ReduceSum<keepdims=0>(a)  limit = Cast<to=1>(zero)  is_high = Greater(total, limit)
          y = If(is_high) <then_branch = t () => (float[S] r) { r = Neg(a) },
                           else_branch = e () => (float[S] r) { r = Neg(b) }> }""",
        [[(1,), (3,)], [(2,), (3,)]],
    ),
    "product in one branch": (
        """(float[S] a, float[S] b) => (float y) {
          na = Size(a)  nb = Size(b)  same = Equal(na, nb)
          y = If(same) <then_branch = t () => (float r) { r = MatMul(a, b) },
                        else_branch = e () => (float r) { d = Sub(na, nb)  r = Cast<to=1>(d) }> }""",
        [[(2,), (5,)], [(3,), (3,)]],
    ),
    "forced batch, free lengths": (
        """(float[batch,S] a, float[batch,S] b) => (float[batch,?] y) {
          c = Concat<axis=1>(a, b)  s = Shape(b)  n = Gather(s, i1)  y = Slice(c, i0, n, i1) }""",
        [[(2, 3), (2, 5)], [(2, 5), (2, 3)]],
    ),
}
NAMES = ["length", "dynamic", "None"]
REWRITES = {
    "simplify": ["simplify", "--no-verify"],
    "opset 7": ["convert", "--no-verify", "--opset", 7],
    "opset 11": ["convert", "--no-verify", "--opset", 11],
    "opset 21": ["convert", "--no-verify", "--opset", 21],
    "infer": ["infer"],
}
# Before opset 11 both branches must give one shape.
BEYOND_OPSET_7 = {"branch on equal sizes"}


def write(graph, name, folder):
    text = graph.replace("[S", f"[{name}").replace(",S", f",{name}").replace(") {", f") {WEIGHTS} {{", 1)
    model = onnx.parser.parse_model('<ir_version: 8, opset_import: ["": 17]> g ' + text)
    onnx.save(model, folder / "in.onnx")
    return model


def feeds_for(shapes):
    rng = np.random.default_rng(0)
    return {
        name: rng.normal(size=shape).astype(np.float32) for name, shape in zip("ab", shapes, strict=False)
    }


def outputs_of(model, feeds):
    outputs = try_run(open_session(model), feeds)
    assert outputs is not None, "ONNX Runtime does not run it"
    return outputs


def sizes_of(ports):
    return [[dim.dim_param or dim.dim_value for dim in port.type.tensor_type.shape.dim] for port in ports]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("rewrite", REWRITES)
@pytest.mark.parametrize("graph", GRAPHS)
def test_rewrites_hold_for_unequal_sizes(graph, rewrite, name, tmp_path):
    text, runs = GRAPHS[graph]
    original = write(text, name, tmp_path)
    command, *options = REWRITES[rewrite]
    is_refused = rewrite == "opset 7" and graph in BEYOND_OPSET_7
    nnferry(command, tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", *options, status=3 * is_refused)
    if is_refused:
        return
    result = onnx.load(tmp_path / "out.onnx")
    for feeds in map(feeds_for, runs):
        assert_close(outputs_of(result, feeds)["y"], outputs_of(original, feeds)["y"])
    if rewrite != "infer":  # which gives placeholders names of their own
        fed = [port for port in result.graph.input if port.name in "ab"]
        assert sizes_of(fed) == sizes_of(original.graph.input)
        assert sizes_of(result.graph.output) == sizes_of(original.graph.output)


@pytest.mark.parametrize("executor", EXECUTORS)
@pytest.mark.parametrize("graph", GRAPHS)
def test_runs_take_unequal_sizes(graph, executor, tmp_path):
    text, runs = GRAPHS[graph]
    original = write(text, "length", tmp_path)
    for feeds in map(feeds_for, runs):
        found = run_nnferry(tmp_path / "in.onnx", feeds, tmp_path, *EXECUTORS[executor])
        assert_close(found["y"], outputs_of(original, feeds)["y"])


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "graph", ["expand", "slice to the other", "reshape to the other", "swapped sizes", "maximum"]
)
def test_a_checkpoint_takes_unequal_sizes(graph, name, tmp_path):
    text, runs = GRAPHS[graph]
    original = write(text, name, tmp_path)
    nnferry("convert", tmp_path / "in.onnx", "-o", tmp_path / "net-symbol.json", "--no-verify")
    for feeds in map(feeds_for, runs):
        (found,) = run_nnferry(tmp_path / "net-symbol.json", feeds, tmp_path).values()
        assert_close(found, outputs_of(original, feeds)["y"])


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("graph", GRAPHS)
def test_inferred_sizes_of_one_text_are_equal(graph, name, tmp_path):
    text, runs = GRAPHS[graph]
    write(text, name, tmp_path)
    nnferry("infer", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx")
    result = onnx.load(tmp_path / "out.onnx")
    types = declared_types(result.graph)
    for feeds in map(feeds_for, runs):
        seen = {}
        for value, array in outputs_of(exposed(result), feeds).items():
            for dim, size in zip(types[value].tensor_type.shape.dim, array.shape, strict=True):
                if dim.dim_param and (value, dim.dim_param) != ("y", name):  # the user's own claim stays
                    assert seen.setdefault(dim.dim_param, size) == size, f"{value}: {dim.dim_param}"
                elif dim.HasField("dim_value"):
                    assert dim.dim_value == size, value


@pytest.mark.parametrize(
    ("graph", "choice", "expected"),
    [
        ("two means", "a=1,5,8", [[1, 5, 8], [1, "length", 8]]),
        ("forced batch, free lengths", "a=2,3", [[2, 3], [2, "length"]]),
        ("forced batch, free lengths", "b=rows,5", [["rows", "length"], ["rows", 5]]),
        ("upsampling", "a=1,3,length,length", [[1, 3, "length", "length"]]),
    ],
)
def test_a_chosen_size_reaches_only_those_that_must_equal_it(graph, choice, expected, tmp_path):
    text, runs = GRAPHS[graph]
    original = write(text, "length", tmp_path)
    nnferry("simplify", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", "--no-verify", "--shape", choice)
    result = onnx.load(tmp_path / "out.onnx")
    assert sizes_of(result.graph.input) == expected
    feeds = feeds_for([(1, 5, 8), (1, 2, 8)] if graph == "two means" else runs[0])
    assert_close(outputs_of(result, feeds)["y"], outputs_of(original, feeds)["y"])


@pytest.mark.parametrize(
    ("graph", "name", "fixed", "choice", "shapes"),
    [
        ("upsampling", "length", ("[S,3", "[1,3"), "a=batch,3,length,length", [(1, 3, 4, 6)]),
        ("upsampling", "dynamic", ("[S,3", "[1,3"), "a=dynamic,3,dynamic,dynamic", [(1, 3, 4, 6)]),
        ("two means", "length", ("[batch,S,8] a", "[2,S,8] a"), "a=batch,length,8", [(2, 5, 8), (1, 7, 8)]),
        ("two means", "length", ("S,8] a", "5,8] a"), "a=batch,length,8", [(2, 5, 8), (2, 7, 8)]),
        ("expand", "length", ("[S,4] a", "[1,4] a"), "a=length,4", [(1, 4), (3, 4)]),
        ("slice to the other", "length", ("[S,4] a", "[5,4] a"), "a=length,4", [(5, 4), (3, 4)]),
    ],
)
def test_freeing_a_size_keeps_the_runs_of_the_original(graph, name, fixed, choice, shapes, tmp_path):
    original = write(GRAPHS[graph][0].replace(*fixed), name, tmp_path)
    nnferry("simplify", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", "--no-verify", "--shape", choice)
    feeds = feeds_for(shapes)
    assert_close(outputs_of(onnx.load(tmp_path / "out.onnx"), feeds)["y"], outputs_of(original, feeds)["y"])


def test_sizes_that_the_graph_forces_equal_are_used(tmp_path):
    graph = """(float[S,2] a, float[S,3] b) => (float[S,5] y) {
      c = Concat<axis=1>(a, b)  s = Shape(b)  n = Gather(s, i0)  y = Slice(c, i0, n, i0) }"""
    write(graph, "length", tmp_path)
    nnferry("simplify", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx")
    assert [node.op_type for node in onnx.load(tmp_path / "out.onnx").graph.node] == ["Concat"]


@pytest.mark.parametrize("name", NAMES)
def test_names_behind_an_unknown_operator_make_no_sizes_equal(name, tmp_path):
    model = onnx.parser.parse_model(f"""<ir_version: 8, opset_import: ["": 17, "custom": 1]>
      g (float[{name}] a) => (float[?] y) <float[{name}] kept> {{
        kept = custom.Filter(a)  s = Shape(a)  y = Expand(kept, s) }}""")
    onnx.save(model, tmp_path / "in.onnx")
    nnferry("simplify", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", "--no-verify")
    assert "Expand" in [node.op_type for node in onnx.load(tmp_path / "out.onnx").graph.node]


@pytest.mark.parametrize(
    ("body", "other"),
    [("y = Mul(a, b)", [2, 5]), ("s = ReduceSum(b) y = Mul(a, s)", ["batch", "length"])],
)
def test_a_shape_carries_over_where_the_other_input_could_only_broadcast(body, other, tmp_path):
    text = f"g (float[batch,length] a, float[batch,length] b) => (float[?,?] y) {{ {body} }}"
    onnx.save(
        onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 17]> {text}'), tmp_path / "in.onnx"
    )
    nnferry("convert", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", "--shape", "a=2,5")
    assert sizes_of(onnx.load(tmp_path / "out.onnx").graph.input) == [[2, 5], other]
