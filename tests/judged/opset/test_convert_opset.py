"""What `convert --opset` and `--without` keep, change and refuse, beyond single operators."""

import json
import re
import shlex

import numpy as np
import onnx
import pytest

from judges.backend.data_sets import fed_inputs
from judges.compare import assert_close
from judges.paths import ROOT
from judges.program import nnferry
from judges.runtime import run_onnxruntime

CASES = ROOT / "tests" / "judged" / "data" / "onnx"


def parse(opset, graph, ir_version=8):
    imports = f'"": {opset}' + (', "local": 1' if "local." in graph else "")
    return onnx.parser.parse_model(f"<ir_version: {ir_version}, opset_import: [{imports}]> {graph}")


def operators(model):
    return [node.op_type for node in model.graph.node]


def attributes(node):
    return {attribute.name: onnx.helper.get_attribute_value(attribute) for attribute in node.attribute}


def some_feeds(model, free_size):
    rng, feeds = np.random.default_rng(free_size), {}
    for info in fed_inputs(model):
        tensor = info.type.tensor_type
        values = rng.normal(size=[dim.dim_value or free_size for dim in tensor.shape.dim])
        feeds[info.name] = np.asarray(values, onnx.helper.tensor_dtype_to_np_dtype(tensor.elem_type))
    return feeds


@pytest.fixture
def call(tmp_path):
    def call(model, *options, status=0):
        onnx.save(model, tmp_path / "in.onnx")
        return nnferry("convert", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", *options, status=status)

    return call


@pytest.fixture
def move(call, tmp_path):
    """The converted model, once the checker and ONNX Runtime have accepted it."""

    def move(model, opset, *options, sizes=(2, 3)):
        call(model, "--opset", opset, *options)
        converted = onnx.load(tmp_path / "out.onnx")
        onnx.checker.check_model(converted, full_check=True)
        assert [entry.version for entry in converted.opset_import if entry.domain == ""] == [opset]
        for feeds in (some_feeds(model, size) for size in sizes):
            actual, expected = run_onnxruntime(converted, feeds), run_onnxruntime(model, feeds)
            assert list(actual) == list(expected)
            for name, value in expected.items():
                assert_close(actual[name], value, name)
        return converted

    return move


def case(name):
    return onnx.parser.parse_model((CASES / f"{name}.onnxtxt").read_text())


def test_softmax_stays_on_its_inner_axis(move):
    converted = move(case("softmax_inner_axis"), 11)
    [y] = run_onnxruntime(converted, some_feeds(converted, 1)).values()
    np.testing.assert_allclose(y.sum(axis=1), 1, rtol=1e-6)


def test_resize_states_its_old_coordinates(move):
    [node] = move(case("resize_linear_opset10"), 13).graph.node
    assert attributes(node)["coordinate_transformation_mode"] == b"asymmetric"


def test_axes_become_an_attribute(move):
    converted = move(case("reduce_mean_axes_input"), 13)
    assert attributes(converted.graph.node[0]).keys() == {"axes", "keepdims"}
    assert not converted.graph.initializer


def test_a_function_is_kept_with_its_body_moved(move):
    [function] = move(case("local_function"), 18).functions
    assert function.opset_import[0].version == 18
    assert [len(node.input) for node in function.node if node.op_type == "ReduceMean"] == [2]


def test_a_function_is_inlined_for_a_runtime_that_has_none(move):
    converted = move(case("local_function"), 11)
    assert not converted.functions
    assert operators(converted) == ["ReduceMean", "Sub", "Relu"]


def calls_twice(operator, attribute, first, second):
    kind = "ints" if isinstance(first, list) else "float"
    return f"""g (float[N,3] x) => (float[?,?] y, float[?,?] z) {{
          y = local.F<given = {first}>(x)
          z = local.F<given = {second}>(x)
        }}
        <domain: "local", opset_import: ["": 17]>
        F <given> (v) => (r) {{ r = {operator}<{attribute}: {kind} = @given>(v) }}"""


def test_an_attribute_reference_survives(move):
    [function] = move(parse(17, calls_twice("LeakyRelu", "alpha", 0.5, 0.25)), 15).functions
    assert function.node[0].attribute[0].ref_attr_name == "given"


def test_a_reference_that_must_become_an_input_gets_each_callers_value(move):
    assert not move(parse(17, calls_twice("ReduceMean", "axes", [0], [1])), 18).functions


def test_recursion_is_an_error(call, tmp_path):
    graph = """g (float[2] x) => (float[2] y) { y = local.F(x) }
        <domain: "local", opset_import: ["": 17, "local": 1]> F (v) => (r) { r = local.F(v) }"""
    assert "itself" in call(parse(17, graph), "--opset", 11, status=2).stderr
    assert not (tmp_path / "out.onnx").exists()


@pytest.mark.parametrize("opset", [11, 13, 21])
def test_subgraphs_move_with_operands_from_outside(move, opset):
    graph = """g (float[N,3] x) => (float[N,1] y) <int64[1] axes = {1}, int64 two = {2}> {
          rows = Shape<end = 1>(x)
          few = Equal(rows, two)
          y = If(few) <
            then_branch = a () => (float[N,1] p) { p = ReduceMax(x, axes) },
            else_branch = b () => (float[N,1] q) { m = Mish(x) q = ReduceSum(m, axes) }>
        }"""
    move(parse(18, graph), opset)


def test_a_branch_that_is_meant_for_other_shapes_stays_loadable(move):
    graph = """g (float[5] x) => (float[?] y) <bool never = {0}> {
          y = If(never) <
            then_branch = a () => (float[?] p) { p, b, c, d = Split<num_outputs = 4>(x) },
            else_branch = e () => (float[?] q) { q = Relu(x) }>
        }"""
    move(parse(18, graph), 11)


WEIGHTED = "g (float[N,2] x{}) => (float[N,2] y) <float[2] w = {{1, 2}}> {{ y = Mul(x, w) }}"


@pytest.mark.parametrize(("opset", "ir_version"), [(7, 3), (9, 4), (11, 6), (13, 7), (17, 8), (21, 10)])
def test_weights_are_listed_as_inputs_only_at_ir_version_3(move, opset, ir_version):
    for model in (parse(8, WEIGHTED.format(", float[2] w"), 3), parse(19, WEIGHTED.format(""), 10)):
        converted = move(model, opset)
        assert converted.ir_version == ir_version
        assert [info.name for info in converted.graph.input] == (["x", "w"] if ir_version == 3 else ["x"])


def test_a_default_can_still_be_replaced(move):
    converted = move(parse(17, WEIGHTED.format(", float[2] w")), 7)
    feeds = {"x": np.float32([[1, 1]]), "w": np.float32([5, 7])}
    assert run_onnxruntime(converted, feeds)["y"].tolist() == [[5, 7]]


def test_a_default_is_not_taken_for_a_constant(call):
    graph = "g (float[2,3] x, int64[1] k) => (float[?,?] y) <int64[1] k = {1}> { y = ReduceSum(x, k) }"
    assert "may be replaced" in call(parse(13, graph), "--opset", 11, status=3).stderr


LAYERS = """g (float[N,4] x) => (float[N,4] y) <float[4] scale = {1, 2, 3, 4}, float[N,4] b> {
      [first] a = Relu(x)
      [norm1] b = LayerNormalization(a, scale)
      [act1] c = Gelu(b)
      [norm2] d = LayerNormalization(c, scale)
      [act2] y = Gelu(d)
    }"""


def test_what_needs_no_change_is_kept(move):
    model = parse(20, LAYERS, 10)
    model.producer_name, model.model_version = "exporter", 7
    for part in (model, model.graph, model.graph.node[0], model.graph.input[0], model.graph.initializer[0]):
        part.doc_string = "about it"
        part.metadata_props.add(key="key", value="value")
    converted = move(model, 11)

    assert converted.graph.node[0] == model.graph.node[0]
    assert converted.graph.initializer[0] == model.graph.initializer[0]
    assert set("abcdy") <= {name for node in converted.graph.node for name in node.output}
    for part in (model, converted):
        part.graph.ClearField("node")
        part.graph.ClearField("initializer")
        part.ClearField("opset_import")
        part.ClearField("ir_version")
    assert converted == model


def test_added_nodes_are_named_after_their_origin_and_share_constants(move):
    converted = move(parse(20, LAYERS, 10), 11)
    assert {node.name.split("/")[0] for node in converted.graph.node} == {
        "first",
        "norm1",
        "act1",
        "norm2",
        "act2",
    }
    contents = [onnx.numpy_helper.to_array(tensor).tobytes() for tensor in converted.graph.initializer]
    assert len(set(contents)) == len(contents)
    assert "constant/float_0.5" in {tensor.name for tensor in converted.graph.initializer}


def test_a_node_that_two_replacements_need_is_added_once(move):
    graph = """g (float[N,N,N] x) => (int64[1] y, int64[1] z) {
          y = Shape<end = 1>(x)
          z = Shape<start = 2>(x)
        }"""
    assert operators(move(parse(15, graph), 13)).count("Shape") == 1


def test_a_moved_model_moves_again(move):
    model = parse(13, "g (float[N,3,4] x) => (float[N,3,4] y) { [soft] y = Softmax<axis = 1>(x) }")
    model.graph.node.add(name="soft/Transpose", op_type="Relu", input=["x"], output=["unused"])
    for opset in (11, 13, 9, 21, 7):
        model = move(model, opset)


def test_the_same_input_gives_the_same_bytes(move):
    first, second = (move(parse(20, LAYERS, 10), 9).SerializeToString() for _ in range(2))
    assert first == second


def test_without_decomposes_only_what_it_names(move):
    converted = move(parse(20, LAYERS, 10), 20, "--without", "Gelu")
    assert "Gelu" not in operators(converted)
    assert operators(converted).count("LayerNormalization") == 2


def test_without_keeps_the_opset_and_holds_for_replacements(call, tmp_path):
    call(parse(20, LAYERS, 10), "--without", "Gelu,LayerNormalization")
    assert onnx.load(tmp_path / "out.onnx").opset_import[0].version == 20
    assert "MatMul" in call(parse(20, LAYERS, 10), "--without", "matmul", status=2).stderr
    refusal = call(parse(20, LAYERS, 10), "--without", "Gelu,Mul,Div", status=3).stderr
    assert "--without rules it out" in refusal
    assert "opset 20 without Div, Gelu, Mul" in refusal
    assert re.search("it works if --without leaves out .*Gelu", refusal)


def test_without_identity_keeps_the_names_of_outputs(call, move):
    graph = "g (float[N] x) => (float[N] y, float[N] z) { a = Identity(x) y = Relu(a) z = Identity(y) }"
    assert operators(move(parse(17, graph), 17, "--without", "Identity")) == ["Relu", "Cast"]
    constant = "g (float[N] x) => (float[N] y, float z) <float k = {2}> { y = Relu(x) z = Identity(k) }"
    refusal = call(parse(17, constant), "--without", "Identity", status=3).stderr
    assert refusal.count("its replacement needs") == 1


def test_a_refusal_names_every_node_and_the_lowest_opset(call, move, tmp_path):
    graph = """g (float[2,3] x, int64[1] k) => (float[?,?] y, float[?,?] z) {
          [sum] y = ReduceSum(x, k)
          [fine] r = Relu(x)
          [top] z = ReduceMax(r, k)
        }"""
    model = parse(21, graph, 10)
    lines = call(model, "--opset", 11, status=3).stderr.splitlines()
    assert [re.findall(r"node '(\w+)'", line) for line in lines] == [["sum"], ["top"], []]
    assert "input 'k'" in lines[0]
    assert lines[-1].endswith("the lowest opset that works is 18")
    assert [path.name for path in tmp_path.iterdir()] == ["in.onnx"]
    assert "top" in json.dumps(json.loads(call(model, "--opset", 17, "--json", status=3).stdout))
    move(model, 18, sizes=())


def test_a_refusal_names_the_fewest_sizes_to_fix(call, move):
    graph = """g (float[batch,height,width] x, float[other] u) => (float[?,?,?] y, float[other] z) {
          count = Shape<start = 2>(x)
          y, places = TopK(x, count)
          z = Relu(u)
        }"""
    model = parse(17, graph)
    advice = call(model, "--opset", 9, status=3).stderr.splitlines()[-1]
    assert advice.endswith("such as --shape x=batch,height,32")
    move(model, 9, *shlex.split(advice.partition("such as")[2]), sizes=[32])


@pytest.mark.parametrize("opset", [6, 1000])
def test_an_opset_out_of_range_is_a_wrong_call(call, opset):
    assert "7" in call(parse(20, LAYERS, 10), "--opset", opset, status=2).stderr
