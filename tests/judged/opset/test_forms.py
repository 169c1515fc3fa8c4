"""The forms that nodes take for a profile. ONNX Runtime runs the original and the result."""

import json

import numpy as np
import onnx
import pytest

from judges.program import nnferry
from judges.runtime import run_onnxruntime

FLOAT_ONLY = {"types": ["float"]}
COMPARISONS = ["Equal", "Less", "Greater", "LessOrEqual", "GreaterOrEqual"]
NO_LOGIC = dict.fromkeys([*COMPARISONS, "And", "Or", "Not", "Xor", "Where", "IsNaN"], False)
NO_MASKS = NO_LOGIC | {"*": FLOAT_ONLY, "Cast": False}
FOUR_AXES = {"*": {"ranks": [0, 4]}}


def feeds_for(model):
    """Few distinct values, so that there are ties, zeros and rows that are all masked."""
    rng = np.random.default_rng(0)
    feeds = {}
    for port in model.graph.input:
        shape = [dim.dim_value or 3 for dim in port.type.tensor_type.shape.dim]
        dtype = onnx.helper.tensor_dtype_to_np_dtype(port.type.tensor_type.elem_type)
        whole = rng.integers(-2, 3, shape)
        feeds[port.name] = (whole * 0.75 if dtype.kind == "f" else whole).astype(dtype)
    return feeds


@pytest.fixture
def convert(tmp_path):
    def run(graph, operators, avoid=(), opset=17, status=0):
        model = onnx.parser.parse_model(f'<ir_version: 9, opset_import: ["" : {opset}]> g {graph}')
        onnx.save(model, tmp_path / "in.onnx")
        profile = {
            "format": 1,
            "opsets": {"ai.onnx": opset},
            "operators": {"*": True} | operators,
            "avoid": [entry if isinstance(entry, dict) else {"pattern": entry} for entry in avoid],
        }
        (tmp_path / "board.json").write_text(json.dumps(profile))
        target = ["--target", tmp_path / "board.json"]
        ran = nnferry("convert", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", *target, status=status)
        if status != 0:
            return None, ran.stderr
        result = onnx.load(tmp_path / "out.onnx")
        onnx.checker.check_model(result, full_check=True)
        feeds = feeds_for(model)
        found = run_onnxruntime(result, feeds)
        for name, expected in run_onnxruntime(model, feeds).items():
            np.testing.assert_allclose(found[name], expected, rtol=1e-5, atol=1e-6, strict=True)
        return result, ran.stdout + ran.stderr

    return run


def operators_of(model):
    return [node.op_type for node in model.graph.node]


def inner_types(model):
    return [value.type.tensor_type for value in onnx.shape_inference.infer_shapes(model).graph.value_info]


MASKS = {
    "logic": """(float[8,8] a, float[8,8] b) => (float[8,8] y) <float z = {0}> {
        p = Less(a, b) q = GreaterOrEqual(a, z) e = Equal(a, b) s = Xor(p, q) n = Not(e) t = And(s, n)
        l = LessOrEqual(b, z) u = Or(t, l) same = Equal(u, q) y = Cast<to=1>(same) }""",
    "moved": """(float[1,8] m, float[1,8,8] x) => (float[1,8,8] y)
        <float z = {0}, float low = {-1e9}, int64[1] one = {1}, bool[8,1] c = {1,0,1,1,0,1,1,1}> {
        b = Cast<to=9>(m) u = Unsqueeze(b, one) k = And(u, c) w = Where(k, z, low) y = Add(x, w) }""",
    "infinite": """(float[8,8] x) => (float[8,8] y) <float z = {0}, float low = {-inf}> {
        k = Greater(x, z) y = Where(k, z, low) }""",
    "two tensors": """(float[8,8] a, float[8,8] b) => (float[8,8] y) {
        k = Greater(a, b) n = Neg(a) y = Where(k, n, b) }""",
    "truncation": "(float[8,8] x) => (float[8,8] y) { i = Cast<to=7>(x) y = Cast<to=1>(i) }",
    "argmax": """(float[8,4] x) => (float[8] y, float[1,4] z) {
        i = ArgMax<axis=1, keepdims=0>(x) y = Cast<to=1>(i)
        j = ArgMin<select_last_index=1>(x) z = Cast<to=1>(j) }""",
    "top k": """(float[2,20] x) => (float[2,4] v, float[2,4] row, float[2,4] column)
        <int64[1] k = {4}, int64 n = {3}> {
        v, i = TopK(x, k) d = Div(i, n) m = Mod(i, n) row = Cast<to=1>(d) column = Cast<to=1>(m) }""",
    "quantization": """(float[4,3] x) => (float[4,2] y) <int8[3,2] w = {1,-20,3,40,-5,127}> {
        q, s, z = DynamicQuantizeLinear(x) p = MatMulInteger(q, w, z) f = Cast<to=1>(p) y = Mul(f, s) }""",
}


@pytest.mark.parametrize("name", MASKS)
def test_no_bool_or_integer_tensor_remains(convert, name):
    lacking = ["ArgMax", "ArgMin", "TopK", "Pow", "DynamicQuantizeLinear", "QuantizeLinear", "MatMulInteger"]
    result, _ = convert(MASKS[name], NO_MASKS | dict.fromkeys(lacking, False))
    assert {type.elem_type for type in inner_types(result)} <= {onnx.TensorProto.FLOAT}
    assert onnx.TensorProto.BOOL not in {weight.data_type for weight in result.graph.initializer}


def guarded_attention(masked):
    return f"""(float[8,2] q, float[2,2] k, float[8,2] m) => (float[8,2] y)
        <float z = {{0}}, float low = {{{masked}}}> {{
        open = Greater(m, z) mask = Where(open, z, low) p = MatMul(q, k) s = Add(p, mask)
        w = Softmax(s) bad = IsNaN(w) y = Where(bad, z, w) }}"""


def test_the_guard_goes_behind_a_finite_mask(convert):
    result, report = convert(guarded_attention("-3.4028234e38"), {"IsNaN": False})
    assert operators_of(result)[-1] == "Softmax"
    assert "the scores must be finite" in report


def test_the_guard_still_clears_rows_that_are_all_masked(convert):
    result, _ = convert(guarded_attention("-inf"), NO_MASKS)
    assert (run_onnxruntime(result, feeds_for(result))["y"].sum(axis=1) == 0).any()


def test_a_test_for_nan_is_never_assumed_away(convert):
    graph = "(float[4] x) => (float[4] y) { b = IsNaN(x) y = Cast<to=1>(b) }"
    _, message = convert(graph, NO_LOGIC, status=3)
    assert "board lacks IsNaN" in message


RANKS = {
    "attention": """(float[1,5,24] x) => (float[1,2,5,5] y)
        <int64[5] s = {1,5,3,2,4}, int64 first = {0}, int64[1] a = {0}, int64[1] b = {1}, int64[1] c = {2}> {
        r = Reshape(x, s) t = Transpose<perm=[2,0,3,1,4]>(r) q = Gather(t, first)
        part = Slice(t, b, c, a) k = Squeeze(part, a) kt = Transpose<perm=[0,1,3,2]>(k)
        y = MatMul(q, kt) }""",
    "windows": """(float[N,24,30] x) => (float[N,720] y)
        <int64[7] s = {0,2,3,4,5,2,3}, int64[2] f = {-1,720}> {
        r = Reshape(x, s) t = Transpose<perm=[0,5,1,4,2,6,3]>(r) y = Reshape(t, f) }""",
    "shared heads": """(float[1,2,3,4] x) => (float[1,4,3,4] y)
        <int64[1] a = {2}, int64[5] e = {1,2,2,3,4}, int64[4] s = {1,4,3,4}> {
        u = Unsqueeze(x, a) w = Expand(u, e) y = Reshape(w, s) }""",
    "assignment to a slice": """(float[1,48] x) => (float[1,48] y)
        <int64[5] s = {1,2,4,2,3}, int64[2] f = {1,48}, int64[1] a = {1}, int64[1] b = {3},
         int64[1] axis = {2}, int64[1,2,2,3] i = {0,0,1, 0,0,2, 0,1,1, 0,1,2}> {
        r = Reshape(x, s) part = Slice(r, a, b, axis) u = Tanh(part)
        w = ScatterND(r, i, u) y = Reshape(w, f) }""",
    "layers": """(float[2,3,2,20] x, float[3,1,5] b) => (float[2,3,2,4] y) <int64[5] s = {2,3,2,4,5},
        int64[4] t = {3,1,1,5}, int64[1] last = {4}> {
        r = Reshape(x, s) c = Reshape(b, t) p = Add(r, c) m = Softmax<axis=2>(p) e = Tanh(m)
        y = ReduceSum<keepdims=0>(e, last) }""",
}


@pytest.mark.parametrize("name", RANKS)
def test_no_tensor_of_five_axes_remains(convert, name):
    result, _ = convert(RANKS[name], FOUR_AXES)
    assert max(len(type.shape.dim) for type in inner_types(result)) <= 4


def unary(node, given="float[2,3,4]", result="float[2,3,4]", constants=""):
    return f"({given} x) => ({result} y) {constants} {{ y = {node} }}"


WINDOW = "<float[3,3,2] w = {1,2,3,4,5,6,7,8,9,1,2,3,4,5,6,7,8,9}>"
TABLE = "<float[3,2] t = {1,2,3,4,5,6}>"

# The graph, what the profile says beyond "anything", and the operators of the result.
FORMS = {
    "convolution in two axes": (
        unary("Conv<pads=[1,0], strides=[2]>(x, w)", result="float[2,3,2]", constants=WINDOW),
        {"Conv": {"ranks": 4}},
        "Unsqueeze Conv Squeeze",
    ),
    "pooling in two axes": (
        unary("MaxPool<kernel_shape=[2], pads=[0,1]>(x)"),
        {"MaxPool": {"ranks": 4}},
        "Unsqueeze MaxPool Squeeze",
    ),
    "default": (unary("Softmax<axis=-1>(x)"), {"Softmax": {"absent": ["axis"]}}, "Softmax"),
    "padding": (
        unary('Conv<auto_pad="SAME_LOWER">(x, w)', constants=WINDOW),
        {"Conv": {"attributes": {"auto_pad": ["NOTSET"]}}},
        "Conv",
    ),
    "narrower integers": (
        unary("Gather(t, x)", "int64[9]", "float[9,2]", TABLE),
        {"Gather": {"types": {"indices": ["int32"]}}},
        "Cast Gather",
    ),
    "equal bools": (
        "(bool[9] a, bool[9] b) => (bool[9] y) { y = Equal(a, b) }",
        {"Equal": False},
        "Xor Not",
    ),
    "gather of a run": (
        unary("Gather<axis=2>(x, i)", result="float[2,3,2]", constants="<int64[2] i = {-3,2}>"),
        {"Gather": False},
        "Slice",
    ),
    "gather from a table": (
        unary("Gather(t, x)", "int64[9]", "float[9,2]", TABLE),
        {"Gather": False},
        "MatMul",
    ),
    "gather of elements": (
        "(float[3,4] x, int64[3,5] i) => (float[3,5] y) { y = GatherElements<axis=1>(x, i) }",
        dict.fromkeys(["GatherElements", "Gather", "MatMul", "Gemm"], False),
        "Mul ReduceSum",
    ),
    "tile": (
        unary("Tile(x, r)", result="float[2,6,12]", constants="<int64[3] r = {1,2,3}>"),
        {"Tile": False},
        "Concat Concat",
    ),
    "expand": (
        unary("Expand(x, s)", "float[2,1]", "float[2,5]", "<int64[2] s = {2,5}>"),
        dict.fromkeys(["Expand", "Tile", "Concat", "Gather", "MatMul", "Gemm"], False),
        "Mul",
    ),
    "mean": (
        unary("ReduceMean<axes=[2], keepdims=0>(x)", result="float[2,3]"),
        {"ReduceMean": False},
        "GlobalAveragePool Squeeze",
    ),
    "padding that is counted": (
        unary("AveragePool<kernel_shape=[3], pads=[1,1], count_include_pad=1>(x)"),
        {"AveragePool": {"attributes": {"count_include_pad": [0]}}},
        "Pad AveragePool",
    ),
    "rounding up": (
        unary("MaxPool<kernel_shape=[3], strides=[2], ceil_mode=1>(x)", result="float[2,3,2]"),
        {"MaxPool": {"attributes": {"ceil_mode": [0]}}},
        "MaxPool",
    ),
    "average by convolution": (
        unary("AveragePool<kernel_shape=[3], pads=[1,1]>(x)"),
        {"AveragePool": False},
        "Conv Div",
    ),
    "maximum by slices": (
        unary("MaxPool<kernel_shape=[3], strides=[2], pads=[1,1], ceil_mode=1>(x)", result="float[2,3,3]"),
        {"MaxPool": False},
        "Slice Max",
    ),
    "dilated weights": (
        unary("ConvTranspose<dilations=[3]>(x, w)", result="float[2,3,7]", constants=WINDOW),
        {"ConvTranspose": {"attributes": {"dilations": [1]}}},
        "ConvTranspose",
    ),
    "stated output shape": (
        unary("ConvTranspose<strides=[2], output_shape=[7]>(x, w)", result="float[2,3,7]", constants=WINDOW),
        {"ConvTranspose": {"absent": ["output_shape"]}},
        "ConvTranspose",
    ),
    "transposed convolution": (
        unary(
            "ConvTranspose<strides=[3], pads=[2,0], output_padding=[1], group=3>(x, w)",
            result="float[2,9,10]",
            constants=WINDOW,
        ),
        {"ConvTranspose": False},
        "Conv",
    ),
    "vector": (
        "(float[3,4] a, float[4] b) => (float[3] y) { y = MatMul(a, b) }",
        {"MatMul": {"ranks": {"B": 2}}},
        "MatMul Reshape",
    ),
    "shared matrices": (
        "(float[4,5,2,3] a, float[5,3,6] b) => (float[4,5,2,6] y) { y = MatMul(a, b) }",
        {"MatMul": {"ranks": 3}},
        "MatMul Reshape Transpose",
    ),
    "broadcast rows": (
        "(float[2,3] a, float[5,3,6] b) => (float[5,2,6] y) { y = MatMul(a, b) }",
        {"MatMul": {"ranks": {"A": 3}}},
        "Expand MatMul",
    ),
    "table as a column": (
        unary("Gather(t, x)", "int64[3,3]", "float[3,3]", "<float[3] t = {4,5,6}>"),
        {"Gather": {"ranks": {"data": 2}}},
        "Gather Reshape",
    ),
    "indices as a row": (
        unary("Gather(t, x)", "int64[9]", "float[9,2]", TABLE),
        {"Gather": {"ranks": {"indices": 2}}},
        "Reshape Gather Reshape",
    ),
    "axis from the front": (
        "(float[3,4] x, int64[3,5] i) => (float[3,5] y) { y = GatherElements<axis=-1>(x, i) }",
        {"GatherElements": {"attributes": {"axis": [0, 1]}}},
        "GatherElements",
    ),
    "tanh": (unary("Tanh(x)"), {"Tanh": False}, "Sigmoid Mul Sub"),
    "nan": (
        "(float[9] x) => (bool[9] y) { r = Sqrt(x) y = IsNaN(r) }",
        dict.fromkeys(["IsNaN", "Or", "Cast"], False),
        "Equal Not",
    ),
    "stated default": (unary("Softmax(x)"), {"Softmax": {"present": ["axis"]}}, "Softmax"),
    "negative pads": (
        unary("Pad(x, p)", result="float[2,3,4]", constants="<int64[6] p = {0,0,-1,0,0,1}>"),
        {"Pad": {"values": {"pads": [0, None]}}},
        "Concat",
    ),
    "integers that can only be read": (
        MASKS["quantization"],
        dict.fromkeys(["DynamicQuantizeLinear", "QuantizeLinear", "MatMulInteger"], False)
        | {"Cast": {"types": {"output": ["float", "int32"]}}},
        "Mul",
    ),
    "root": (unary("Sqrt(x)"), {"Sqrt": False}, "Pow"),
}


@pytest.mark.parametrize("name", FORMS)
def test_the_result_ends_in_the_cheapest_legal_form(convert, name):
    graph, operators, ending = FORMS[name]
    result, _ = convert(graph, operators)
    assert " ".join(operators_of(result)).endswith(ending)


def test_the_number_of_heads_is_written_out(convert):
    graph = unary("Reshape(x, s)", "float[2,3,8]", "float[2,3,2,4]", "<int64[4] s = {2,3,-1,4}>")
    result, _ = convert(graph, {})
    assert [onnx.numpy_helper.to_array(shape).tolist() for shape in result.graph.initializer] == [
        [2, 3, 2, 4]
    ]


def test_uneven_padding_leaves_a_convolution_in_an_avoided_pattern(convert):
    graph = f"(float[2,3,4] x) => (float[2,3,4] y) {WINDOW} {{ c = Conv<pads=[1,0]>(x, w) y = Add(x, c) }}"
    result, _ = convert(graph, {}, ["Add(x, Conv(x))"])
    assert operators_of(result) == ["Pad", "Conv", "Add"]


def test_no_concat_reads_one_token_twice(convert):
    graph = unary("Concat<axis=0>(t, t, x)", "float[1,2]", "float[7,2]", TABLE)
    result, _ = convert(graph, {})
    assert len(result.graph.node[0].input) == 2


def test_a_product_that_is_avoided_becomes_a_sum(convert):
    graph = "(float[5,2,3] a, float[3,6] b) => (float[5,2,6] y) { y = MatMul(a, b) }"
    result, _ = convert(graph, {}, ["MatMul|Gemm(_, _)"])
    assert operators_of(result)[-2:] == ["Mul", "ReduceSum"]


def test_the_factors_of_an_avoided_product_move_behind_it(convert):
    graph = """(float[2,3] a, float[3,6] b) => (float[2,6] y) <float c = {0.5}, float d = {3}> {
        p = Mul(a, c) q = Mul(b, d) y = MatMul(p, q) }"""
    result, _ = convert(graph, {"Gemm": False}, ["MatMul(Mul(_, _), _)"])
    assert operators_of(result) == ["MatMul", "Mul"]


@pytest.mark.parametrize(("zero_point", "products"), [(200, 1), (0, 2)])
def test_integer_sums_are_split_only_if_the_weights_could_pass_24_bits(convert, zero_point, products):
    weights = ",".join(["255"] * 1002)
    graph = f"""(uint8[2,501] a) => (int32[2,2] y)
        <uint8[501,2] b = {{{weights}}}, uint8[2] z = {{200, {zero_point}}}, uint8 none = {{0}}> {{
        y = MatMulInteger(a, b, none, z) }}"""
    result, _ = convert(graph, {"MatMulInteger": False})
    assert operators_of(result).count("MatMul") == products


def test_floats_of_16_bits_do_not_stand_in_for_integer_sums(tmp_path):
    graph = "(uint8[2,3] a, uint8[3,2] b) => (int32[2,2] y) { y = MatMulInteger(a, b) }"
    onnx.save(
        onnx.parser.parse_model(f'<ir_version: 8, opset_import: ["" : 17]> g {graph}'), tmp_path / "in.onnx"
    )
    for in_float16, status in [(False, 0), (True, 3)]:
        profile = {
            "format": 1,
            "opsets": {"ai.onnx": 17},
            "computes_in_float16": in_float16,
            "operators": {"*": True, "MatMulInteger": False},
        }
        (tmp_path / "board.json").write_text(json.dumps(profile))
        target = ["--target", tmp_path / "board.json"]
        nnferry("convert", tmp_path / "in.onnx", "-o", tmp_path / "out.onnx", *target, status=status)


def test_a_short_table_is_repeated(convert):
    short = {"pattern": "Gather(t, _)", "where": {"t": {"sizes": {"0": [0, 7]}}}}
    result, _ = convert(unary("Gather(t, x)", "int64[9]", "float[9,2]", TABLE), {}, [short])
    assert operators_of(result) == ["Gather"] and result.graph.initializer[0].dims[0] > 7


def test_a_recurrent_layer_is_restated_and_not_unrolled(convert):
    graph = """(float[30,2,4] x, float[2,9,4] w, float[2,9,3] r) => (float[30,2,2,3] y, float[2,2,3] h) {
        y, h = GRU<hidden_size=3, direction="bidirectional",
                   activations=["Sigmoid","Tanh","Sigmoid","Softsign"]>(x, w, r) }"""
    form = {"attributes": {"direction": ["forward"]}, "absent": ["Y_h"], "present": ["initial_h"]}
    result, _ = convert(graph, {"GRU": form})
    assert operators_of(result).count("GRU") == 2


@pytest.mark.parametrize(
    ("first", "avoid", "expected"),
    [
        ("HardSigmoid", ["Mul(HardSigmoid(_), _)"], "Clip Add Mul Mul"),
        ("Gelu", ["Gelu(_)", "Mul(Mul(Mul(_, _), Add(Erf(_), _)), _)"], "Erf Add Mul Mul Mul"),
        ("Sin", ["Mul(Sin(_), _)", "Mul(_, Sin(_))"], None),
    ],
)
def test_an_avoided_pattern_is_broken(convert, first, avoid, expected):
    graph = f"(float[2,4] x, float[2,4] b) => (float[2,4] y) {{ a = {first}(x) y = Mul(a, b) }}"
    result, _ = convert(graph, {}, avoid, opset=20)
    producers = {node.output[0]: node.op_type for node in result.graph.node}
    assert first not in [producers.get(name) for name in result.graph.node[-1].input]
    assert expected is None or " ".join(operators_of(result)).endswith(expected)


def test_nodes_in_subgraphs_take_other_forms(convert):
    graph = """(bool c, float[4] x) => (float[4] y) {
        y = If<then_branch = a () => (float[4] t) { t = Softsign(x) },
               else_branch = b () => (float[4] e) { e = Softsign(x) }>(c) }"""
    result, _ = convert(graph, {"Softsign": False})
    assert "Softsign" not in {
        node.op_type for branch in result.graph.node[0].attribute for node in branch.g.node
    }


def test_a_refusal_gives_the_reason_of_the_profile(convert):
    _, message = convert(unary("Sin(x)"), {"Sin": {"ranks": 9}}, status=3)
    assert "with rank 9, not 3" in message
