"""What `nnferry infer` writes."""

import contextlib
import json

import judges.no_telemetry  # noqa: F401

import numpy as np
import onnx
import onnxruntime
import pytest

from judges.paths import ROOT
from judges.program import nnferry
from judges.runtime import run_onnxruntime
from judges.shapes.coverage import declared_types, graphs_of
from judges.shapes.declarations import false_declarations, infer, observe


def parse(graph):
    return onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["": 18, "other": 1]> {graph}')


def shapes(model):
    return {
        name: [
            dim.dim_param or (dim.dim_value if dim.HasField("dim_value") else None)
            for dim in declared.tensor_type.shape.dim
        ]
        for graph in graphs_of(model.graph)
        for name, declared in declared_types(graph).items()
    }


def inferred_shapes(model, folder):
    inferred = infer(model, folder)
    onnx.checker.check_model(inferred, full_check=True)
    assert infer(inferred, folder) == inferred
    return shapes(inferred)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("slice_computed_bounds", {"y": ["N", 5, 7]}),
        ("loop_carried_shape", {"y": ["N", 4], "history": [3, "N", 4], "next": ["N", 4]}),
        ("sequence_stack", {"y": [2, "N", 3]}),
    ],
)
def test_reported_cases(name, expected, tmp_path):
    model = onnx.parser.parse_model((ROOT / "tests/judged/data/onnx" / f"{name}.onnxtxt").read_text())
    found = inferred_shapes(model, tmp_path)
    assert {value: found[value] for value in expected} == expected


@pytest.mark.parametrize("free", [{"dim_value": -1}, {"dim_param": "?"}, {"dim_param": "-1"}, {}])
def test_unnamed_sizes_are_not_one_symbol(free, tmp_path):
    model = parse("g (float[1] a, float[1] b) => (float[] y) { y = Concat<axis=0>(a, b) }")
    for info in model.graph.input:
        info.type.tensor_type.shape.dim[0].CopyFrom(onnx.TensorShapeProto.Dimension(**free))
    assert inferred_shapes(model, tmp_path) == {"y": ["a_dim0+b_dim0"]}


def test_false_declarations_are_replaced(tmp_path):
    model = parse("""g (float[N,3] x) => (int32[7] y, int64[N,N] z, int64[2,found] w) <double[1,1] t>
                     { t = Relu(x) y = Transpose(t) z = NonZero(t) w = NonZero(t) }""")
    model.graph.value_info[0].doc_string = "kept"
    assert inferred_shapes(model, tmp_path) == {
        "t": ["N", 3],
        "y": [3, "N"],
        "z": [2, None],
        "w": [2, "found"],
    }
    assert infer(model, tmp_path).graph.value_info[0].doc_string == "kept"


def test_names_that_look_like_expressions_stay_apart(tmp_path):
    model = parse("""g (float[N] a, float[M] b) => (float[] aa, float[] bb, float[] ab)
                     { aa = Concat<axis=0>(a, a) bb = Relu(b) ab = Concat<axis=0>(a, b) }""")
    model.graph.input[1].type.tensor_type.shape.dim[0].dim_param = "N*2"
    assert inferred_shapes(model, tmp_path) == {"aa": ["(N*2)"], "bb": ["N*2"], "ab": ["N+'N*2'"]}


@pytest.mark.parametrize(
    ("steps", "factor", "expected"),
    [
        ("p = Mul(f, k) r = Floor(p)", 2.0, "N*2"),
        ("p = Mul(f, k) r = Floor(p)", 0.5, "N//2"),
        ("r = Mul(f, k)", 1.5, "N+N//2"),
        ("p = Div(f, k) r = Ceil(p)", 3.0, "(N+2)//3"),
        ("p = Add(f, k) r = Ceil(p)", 0.25, "N+1"),
        ("p = Mul(f, k) r = Floor(p)", 0.7, None),  # 10 * 0.7 reaches 7 only by rounding
        ("p = Div(f, k) r = Mul(p, k)", 41.0, None),  # 1 / 41 * 41 is below 1 in floats
    ],
)
def test_sizes_computed_in_floats(steps, factor, expected, tmp_path):
    model = parse(f"""g (float[N] x) => (float[] y) <float k = {{{factor}}}>
                      {{ s = Shape(x) f = Cast<to=1>(s) {steps}
                         t = Cast<to=7>(r) y = ConstantOfShape(t) }}""")
    inferred = infer(model, tmp_path)
    assert shapes(inferred)["y"] == [expected]
    for size in (0, 1, 2, 3, 10, 41, 2**20 - 1):
        feeds = {"x": np.zeros(size, np.float32)}
        assert not false_declarations(inferred, feeds, observe(inferred, feeds)[1])


def test_report_says_what_was_taken_on_trust(tmp_path):
    onnx.save(
        parse("g (float[N] x) => (float[] y) <float[N,2] t> { y = Relu(t) t = other.Thing(x) }"),
        tmp_path / "m.onnx",
    )
    report = json.loads(nnferry("infer", tmp_path / "m.onnx", "-o", tmp_path / "m.onnx", "--json").stdout)
    assert report["outputs"] == [{"name": "y", "type": "float[N,2]"}]
    assert "no node or weight was changed" in report["not_verified"][0]
    assert "other.Thing" in report["not_verified"][1]
    assert "order of dependency" in report["notes"][0]


def test_a_true_shape_is_withheld_where_it_would_break_an_untaken_branch(tmp_path):
    model = parse("""g (float[3,2] x) => (float[] y) <int64[1] last = {1}, int64[1] one = {1}> {
        s = Shape(x) e = Abs(s) t = Reshape(x, e) width = Gather(s, last) is_column = Equal(width, one)
        y = If(is_column) <then_branch = a () => (float[] p) { p = Squeeze(t, last) },
                           else_branch = b () => (float[] q) { q = Identity(t) }> }""")
    assert inferred_shapes(model, tmp_path)["y"] == [3, 2]
    assert observe(infer(model, tmp_path), {"x": np.zeros((3, 2), np.float32)})[1]["y"].shape == (3, 2)


def test_shape_option(tmp_path):
    onnx.save(parse("g (float[N,M] x) => (float[N] y) { y = Flatten<axis=0>(x) }"), tmp_path / "m.onnx")
    nnferry("infer", tmp_path / "m.onnx", "-o", tmp_path / "out.onnx", "--shape", "batch,3")
    assert shapes(onnx.load(tmp_path / "out.onnx")) == {"y": [1, "batch*3"]}


def test_a_model_that_cannot_run_is_refused(tmp_path):
    onnx.save(parse("g (float[2,3] x) => (float[] y) { y = MatMul(x, x) }"), tmp_path / "m.onnx")
    assert "MatMul" in nnferry("infer", tmp_path / "m.onnx", "-o", tmp_path / "out.onnx", status=2).stderr
    assert not (tmp_path / "out.onnx").exists()


@pytest.mark.parametrize("rows", [0, 3])
def test_a_size_of_zero_in_a_reshape_target_copies_the_inputs(rows, tmp_path):
    text = """<ir_version: 8, opset_import: ["": 17]>
    g (float[2,3] x, float[n] other) => (float[?,?] y) <int64[1] rest = {-1}> {
      size = Shape(other)
      target = Concat<axis = 0>(size, rest)
      y = Reshape(x, target)
    }"""
    onnx.save(onnx.parser.parse_model(text), tmp_path / "in.onnx")
    nnferry("infer", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx")
    stated = onnx.load(tmp_path / "out.onnx").graph.output[0].type.tensor_type.shape.dim[0].dim_param
    feeds = {"x": np.ones((2, 3), "f"), "other": np.ones(rows, "f")}
    assert eval(stated, {"n": rows}) == len(run_onnxruntime(tmp_path / "in.onnx", feeds)["y"])


@pytest.mark.parametrize(
    "target", ["b, rest", "c, a, rest", "c, ab, c", "ab, rest", "b, a, c", "ab, copy, c"]
)
def test_a_reshape_has_its_stated_shape_whichever_dimension_is_empty(target, tmp_path):
    model = parse(f"""g (float[A,B,C] x) => (float[] y) <int64[1] rest = {{-1}}, int64[1] copy = {{0}}> {{
      sizes = Shape(x)
      a, b, c = Split<num_outputs = 3>(sizes)
      ab = Mul(a, b)
      target = Concat<axis = 0>({target})
      y = Reshape(x, target)
    }}""")
    stated = shapes(infer(model, tmp_path))["y"]
    compared = 0
    for sizes in [(0, 2, 3), (2, 0, 3), (2, 3, 0), (2, 1, 1)]:
        with contextlib.suppress(onnxruntime.capi.onnxruntime_pybind11_state.Fail):
            shape = run_onnxruntime(model, {"x": np.ones(sizes, "f")})["y"].shape
            assert [eval(str(size), dict(zip("ABC", sizes, strict=True))) for size in stated] == list(shape)
            compared += 0 in sizes
    assert compared > 0


def test_a_size_that_a_run_gives_may_leave_the_rest_open(tmp_path):
    model = parse("""g (float[A,B] x, int64[1] k) => (float[] y) {
      b = Shape<start = 1>(x)  target = Concat<axis = 0>(b, k)  y = Reshape(x, target) }""")
    rows = len(run_onnxruntime(model, {"x": np.ones((3, 0), "f"), "k": np.int64([-1])})["y"])
    assert eval(shapes(infer(model, tmp_path))["y"][0], {"A": 3, "B": 0}) == rows
